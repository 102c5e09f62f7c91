// A histogram and an index-gather on mailboxes. Each checks its result, and PE 0 prints its time.
//
//   irregular REQUESTS [TABLE]    so many of each PE, at random places of a table with TABLE entries on each, or 10,000
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <shmemx.hpp>
#include <vector>

namespace {

// A place has the index on its PE above the PE, in 16 bits.
using Numbers = std::vector<std::int64_t>;

int owner_of(std::int64_t place) { return static_cast<int>(place & 0xffff); }
std::int64_t own_place(std::size_t index) { return static_cast<std::int64_t>(index) << 16 | shmem_my_pe(); }

void report(const char* name, double seconds, std::int64_t error) {
    static std::int64_t mine, all;
    mine = error;
    shmem_int64_sum_reduce(SHMEM_TEAM_WORLD, &all, &mine, 1);
    if (all != 0) std::fprintf(stderr, "%s: wrong result\n", name), shmem_global_exit(1);
    if (shmem_my_pe() == 0) std::printf("%-12s %.4f s\n", name, seconds);
}

// The sum of all places must be the same from both sides.
void histogram(const Numbers& places, std::size_t entries) {
    Numbers table(entries);
    shmemx::mailbox<std::int64_t> counts([&](std::int64_t index) { ++table[static_cast<std::size_t>(index)]; });
    const double start = shmemx_wtime();
    for (const std::int64_t place : places) counts.send(place >> 16, owner_of(place));
    counts.drain();
    const double seconds = shmemx_wtime() - start;
    std::int64_t error = 0;
    for (const std::int64_t place : places) error += place + 1;
    for (std::size_t i = 0; i < entries; ++i) error -= table[i] * (own_place(i) + 1);
    report("histogram", seconds, error);
}

void index_gather(const Numbers& places, std::size_t entries) {
    struct Pair {
        std::size_t request;
        std::int64_t value;
    };
    Numbers table(entries), results(places.size(), 1);
    for (std::size_t i = 0; i < entries; ++i) table[i] = ~own_place(i);
    shmemx::mailbox<Pair> answers([&](Pair answer) { results[answer.request] = answer.value; });
    shmemx::mailbox<Pair> questions([&](Pair question, int source) {
        answers.send({question.request, table[static_cast<std::size_t>(question.value)]}, source);
    });
    const double start = shmemx_wtime();
    for (std::size_t i = 0; i < places.size(); ++i) questions.send({i, places[i] >> 16}, owner_of(places[i]));
    questions.drain();
    const double seconds = shmemx_wtime() - start;
    std::int64_t wrong = 0;
    for (std::size_t i = 0; i < places.size(); ++i) wrong += results[i] != ~places[i] ? 1 : 0;
    report("index_gather", seconds, wrong);
}

}  // namespace

int main(int words, char** word) try {
    const std::size_t requests = words > 1 ? std::strtoul(word[1], nullptr, 10) : 0;
    const std::size_t entries = words > 2 ? std::strtoul(word[2], nullptr, 10) : 10000;
    if (requests == 0 || entries == 0) return std::fputs("Usage: irregular REQUESTS [TABLE]\n", stderr), 2;
    shmem_init();
    if (shmem_n_pes() > 0x10000) throw std::length_error("there are over 65,536 PEs");
    srandom(static_cast<unsigned>(shmem_my_pe()) + 1);
    Numbers places(requests);
    for (std::int64_t& place : places) place = random() % static_cast<long>(entries) << 16 | random() % shmem_n_pes();
    histogram(places, entries);
    index_gather(places, entries);
    shmem_finalize();
} catch (const std::exception& error) {
    std::fprintf(stderr, "irregular: %s\n", error.what());
    return 1;
}

// The memory-model test: seeded random programs, checked against what the standard guarantees and no more.
//
//   model [--seed N] [--rounds N] [--largest BYTES]
#include <cstdio>
#include <cstdlib>
#include <string_view>

#include "model.hpp"

namespace model {
namespace {

std::uint64_t seed = 1;
std::uint64_t rounds = 40;
std::uint64_t largest_size = 512 << 10;
std::uint64_t current_round = 0;

bool read_options(char** arguments) {
    for (; *arguments; arguments += 2) {
        const std::string_view name = arguments[0];
        std::uint64_t* value = name == "--seed"      ? &seed
                               : name == "--rounds"  ? &rounds
                               : name == "--largest" ? &largest_size
                                                     : nullptr;
        if (!value || !arguments[1]) return false;
        char* end = nullptr;
        *value = std::strtoull(arguments[1], &end, 10);
        if (end == arguments[1] || *end != '\0') return false;
    }
    return largest_size >= 8;
}

void run() {
    Contexts contexts{SHMEM_CTX_DEFAULT};
    if (shmem_ctx_create(0, &contexts[1]) != 0 || shmem_ctx_create(SHMEM_CTX_PRIVATE, &contexts[2]) != 0)
        fail("a context could not be created\n");
    for (; current_round < rounds; ++current_round) {
        Random random(Random(seed).bits() + current_round);
        if (current_round % 5 == 4)
            run_contention(random, contexts);
        else
            run_plan(make_plan(random, shmem_n_pes(), largest_size), contexts);
    }
    shmem_ctx_destroy(contexts[1]);
    shmem_ctx_destroy(contexts[2]);
}

}  // namespace

void fail(const std::string& text) {
    // The seed comes last, as a test's log shows the end of the output.
    std::fprintf(stderr, "%smodel: failed on PE %d of %d in round %s of --seed %s --largest %s\n", text.c_str(),
                 shmem_my_pe(), shmem_n_pes(), std::to_string(current_round).c_str(), std::to_string(seed).c_str(),
                 std::to_string(largest_size).c_str());
    shmem_global_exit(1);
    std::abort();
}

}  // namespace model

int main(int, char** arguments) {
    if (!model::read_options(arguments + 1)) {
        std::fputs("Usage: model [--seed N] [--rounds N] [--largest BYTES], with whole numbers, and 8 bytes or more\n",
                   stderr);
        return 2;
    }
    shmem_init();
    // A run that hangs, or that the fabric aborts, has then named its seed too.
    if (shmem_my_pe() == 0) std::fprintf(stderr, "model: --seed %s\n", std::to_string(model::seed).c_str());
    model::run();
    shmem_finalize();
}

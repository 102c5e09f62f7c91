#include "ring.hpp"

#include <algorithm>

#include "comm/wait.hpp"

namespace simulator {
namespace {

using namespace railshmem;

constexpr std::size_t full_word = first_ring_word;  // the previous PE sets it once it has filled our buffer
constexpr std::size_t empty_word = full_word + 1;   // the next sets it once it has cleared its own
constexpr std::size_t first_buffer_word = empty_word + 1;

void wait_and_clear(const Pe& pe, std::size_t index, std::uint64_t lap) {
    std::uint64_t& flag = pe.words()[index];
    wait_for(Waiter::program, [&] { return flag != 0; }, [] { return railshmem::Awaited{"a flag of the ring"}; });
    require(flag == lap, "PE ", pe.number, " finds the flag of lap ", flag, " in lap ", lap);
    flag = 0;
}

}  // namespace

Ring::Ring(const Cluster& cluster, Chance& chance)
    : chance_(chance),
      pes_(static_cast<int>(cluster.pes.size())),
      step_(static_cast<int>(cluster.hosts.front().size())),
      laps_(chance.among({0U, 0U, 2U, 6U})),
      size_(chance.among<std::size_t>({1, 30, ring_words - 2})) {}

void Ring::hand_on(const Pe& pe, Context context, int next, std::uint64_t lap) {
    std::vector<std::uint64_t> data(size_);
    for (std::size_t i = 0; i < size_; ++i) data[i] = word_of(lap, i);
    std::uint64_t* const buffer = pe.words() + first_buffer_word;
    if (chance_.one_in(2))
        return put_signal(context, buffer, data.data(), 8 * size_, pe.words() + full_word,
                          {chance_.among({AtomicOp::add, AtomicOp::write}), 8, lap}, next, Blocking::yes);
    put(context, buffer, data.data(), 8 * size_, next, Blocking::yes);
    fence(context);
    put_element(context, pe.words() + full_word, lap, next);
}

void Ring::run(const Pe& pe, Context context) {
    std::uint64_t* const buffer = pe.words() + first_buffer_word;
    for (std::uint64_t lap = 1; lap <= laps_; ++lap) {
        hand_on(pe, context, (pe.number + step_) % pes_, lap);
        wait_and_clear(pe, full_word, lap);
        for (std::size_t i = 0; i < size_; ++i)
            require(std::exchange(buffer[i], 0) == word_of(lap, i), "PE ", pe.number, " reads wrong data in lap ", lap);
        if (chance_.one_in(3)) sleep_for(chance_.up_to(1e-3));
        require(std::all_of(buffer, buffer + size_, [](std::uint64_t word) { return word == 0; }), "the buffer of PE ",
                pe.number, " has landed again");
        put_element(context, pe.words() + empty_word, lap, (pe.number + pes_ - step_) % pes_);
        wait_and_clear(pe, empty_word, lap);
    }
}

void Ring::check_untouched(const Pe& pe) const {
    const std::uint64_t* const words = pe.words() + first_ring_word;
    require(std::all_of(words, words + 2 + size_, [](std::uint64_t word) { return word == 0; }),
            "a put of the ring has landed again on PE ", pe.number);
}

}  // namespace simulator

// One thread of a random program.
#pragma once

#include "model.hpp"

namespace simulator {

// The layout of each PE's heap, in words.
constexpr std::size_t counter_word = 0;  // that all PEs fetch and add to
constexpr std::size_t first_constant = 8;
constexpr std::size_t constant_words = 2048;  // named by the PE's number
constexpr std::size_t first_ring_word = first_constant + constant_words;
constexpr std::size_t ring_words = 1024;
constexpr std::size_t first_free_word = first_ring_word + ring_words;
constexpr std::size_t heap_words = 24 << 10;

// What all threads of the job share.
struct Stage {
    Cluster& cluster;
    Chance& chance;
    std::vector<std::size_t> used;                   // words of each heap
    std::vector<std::deque<std::uint64_t>> fetched;  // from each PE's counter
    std::deque<std::vector<std::uint64_t>> buffers{};
    std::uint64_t operations = 0;
};

struct WatchedContext {
    railshmem::Context context;
    History history;
    std::array<std::uint64_t, 2> far_calls{};  // by direction
};

class Actor {
public:
    Actor(Stage& stage, Pe& pe, std::vector<WatchedContext*> contexts)
        : stage_(stage), chance_(stage.chance), pe_(pe), contexts_(std::move(contexts)) {}

    void act(std::size_t bursts);

    static void quiet(WatchedContext& context, int target = -1);

private:
    using Kind = Effect::Kind;
    enum Move { put, signalled_put, adjoining_puts, strided_put, update, lone_signal, get, strided_get, fetch, moves };

    void burst();
    void make(Move move, int target, std::size_t words);
    void put_words(int target, std::size_t words, bool has_signal, std::size_t parts);
    void put_strided(int target, std::size_t words);
    void update_word(int target, bool is_signal);
    void get_words(int target, std::size_t words, bool is_strided);
    void fetch_and_add(int target);
    void pause();

    [[nodiscard]] std::uint64_t* here(std::size_t index) const { return pe_.words() + index; }
    // The same under either of its names.
    std::uint64_t* there(int target, std::size_t index, bool is_atomic = false);
    Effect& expect(Kind kind, int target, std::size_t index, std::size_t count, std::size_t stride = 1);
    std::size_t claim(int target, std::size_t words);
    std::uint64_t* private_words(std::size_t count);
    std::uint64_t* source_of(const Effect& effect);
    void count(int target, railshmem::Direction direction, std::size_t calls, bool is_atomic = false);
    railshmem::Blocking some_blocking() { return static_cast<railshmem::Blocking>(chance_.one_in(blocks_one_in_)); }

    Stage& stage_;
    Chance& chance_;
    Pe& pe_;
    std::vector<WatchedContext*> contexts_;
    WatchedContext* on_ = nullptr;
    std::size_t blocks_one_in_ = 2;
    const Effect* last_ = nullptr;  // that this thread wrote
};

}  // namespace simulator

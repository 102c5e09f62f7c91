// The route to other hosts, as the layers above see it. It wires the workers, and it is where calls lock and wait.
#pragma once

#include "base/fresh_number.hpp"
#include "network/freight.hpp"
#include "network/progress.hpp"
#include "network/vigil.hpp"

namespace railshmem {

class Network {
public:
    // Start-up.

    // Opens the rails, and completes the job's card, which lists them. Throws Error. For `check_host` see Failures.
    Network(Job job, Setup setup, std::function<void()> check_host = {});

    [[nodiscard]] const Job& job() const { return job_; }
    [[nodiscard]] const Card& card() const { return job_.card; }
    // Whether atomics are not coherent with the CPU's, so that even those on this host must go through a NIC.
    [[nodiscard]] bool has_one_actor() const { return job_.has_one_actor; }

    // Whether the NICs can read and write a GPU's memory themselves.
    [[nodiscard]] bool reaches_devices() const { return abilities_of(*setup_.nics.front()).device_memory; }

    // Nothing may be sent or polled before this, nor this be called before all cards are in the directory.
    void start(Islands islands, Neighbourhood neighbourhood);
    Progress& progress() { return progress_; }

    // An echo of the probe marks our rail as good.
    void send_probe(int pe, RailPair rails);
    [[nodiscard]] RailSet good_rails() const { return crew_.main_worker().messenger().greeter().good_rails(); }
    void end_probes(RailSet bad);

    // From here on other PEs may vanish, so failures are no longer reported.
    void expect_failures() { failures_.enter(Failures::Phase::ending); }

    // Operations.

    Channel* open_channel(Crew::Purpose purpose) { return &crew_.open_channel(purpose); }
    void close_channel(Channel* channel);

    void put(Channel& channel, int pe, Location to, const void* source, std::size_t size, Wait wait) {
        channel.batches.load(std::memory_order_relaxed) ? record_put(channel, pe, to, source, size, wait)
                                                        : shoot_put(channel, pe, to, source, size, wait);
    }
    [[gnu::always_inline]] void put_word(Channel& channel, int pe, Location to, std::uint64_t word) {
        channel.batches.load(std::memory_order_relaxed) ? record_word(word, pe, channel, to)
                                                        : shoot_word(word, pe, channel, to);
    }
    void get(Channel& channel, int pe, void* destination, Location from, std::size_t size, Wait wait);
    void put_blocks(Channel& channel, int pe, Location to, const std::byte* source, Blocks blocks);
    void get_blocks(Channel& channel, int pe, std::byte* destination, Location from, Blocks blocks);
    void update(Channel& channel, int pe, Location target, AtomicOp op, std::uint8_t size, std::uint64_t operand);
    // Fetches the old value unless `result` is null. Someone is taken to be waiting for a signal.
    void atomic(Channel& channel, int pe, Location target, const Atomic& atomic, void* result, Wait wait,
                bool is_signal = false);
    // On a channel for notes, the target's CPU applies both, whatever the provider and the settings.
    void put_signal(Channel& channel, int pe, Location to, const void* source, std::size_t size, Location signal,
                    const Atomic& update, Wait wait);

    Freight& freight() { return freight_; }

    static void fence(Channel& channel) { channel.epoch.store(fresh_number(), std::memory_order_relaxed); }
    // Waits for what was issued before the call: to one PE, or to all if `pe` is negative.
    void quiet(Channel& channel, int pe = -1);
    void quiet_all_channels();

    // Sends what waits in the channel's open batches.
    void flush(Channel& channel);

    // Waits and tests, which send the open batches of their own thread.

    void flush_own() { prepare_wait(false); }
    // For a test that failed. Returns whether anything happened.
    bool poll();
    // For one that did not. The program may be about to compute, or to issue more.
    void nudge();

    // Serves the rails until `done`, which looks at memory that other PEs write.
    template <class Done, class Describe>
    void wait_for_memory(const Done& done, const Describe& describe, bool is_for_program) {
        Worker::Lock lock = prepare_wait(is_for_program);
        Vigil::keep(crew_, crew_.main_worker(), lock, Vigil::Manner::helpful, done, describe);
    }

    // Counts.

    struct RailTotals {
        Traffic traffic;
        std::uint64_t native_puts = 0;
        std::uint64_t native_gets = 0;
        std::uint64_t lost_ways = 0;  // at present
        bool left_out = false;        // at start-up, and not used since
    };
    std::vector<RailTotals> totals();

    // The program's operations, by direction.
    struct Counts {
        std::array<std::uint64_t, 2> issued;
        std::array<std::uint64_t, 2> completed;
    };
    Counts counts(Channel& channel);
    // The batched operations of other PEs on this one.
    [[nodiscard]] std::uint64_t applied() const;

private:
    template <class Attempt>
    Ticket issue(Channel& channel, Worker::Lock& lock, int pe, const Attempt& attempt);
    template <class Attempt>
    void carry_out(Channel& channel, int pe, Wait wait, bool is_flag, const Attempt& attempt);
    void listen(Channel& channel, Worker::Lock& lock);
    void record_put(Channel& channel, int pe, Location to, const void* source, std::size_t size, Wait wait);
    void shoot_put(Channel& channel, int pe, Location to, const void* source, std::size_t size, Wait wait);
    void get_slowly(Channel& channel, int pe, void* destination, Location from, std::size_t size, Wait wait);
    void put_slowly(Channel& channel, int pe, Location to, const void* source, std::size_t size, Wait wait);
    // The word and the PE stay in the registers in which the C routines get them.
    void record_word(std::uint64_t word, int pe, Channel& channel, Location to);
    void shoot_word(std::uint64_t word, int pe, Channel& channel, Location to);
    void shoot_word_contended(std::uint64_t word, int pe, Channel& channel, Location to);
    void shoot_word_locked(std::uint64_t word, int pe, Channel& channel, Location to);
    void shoot_word_again(Flight& flight);
    void put_word_slowly(std::uint64_t word, int pe, Channel& channel, Location to);
    void await(Channel& channel, Worker::Lock& lock, int pe, std::uint64_t from);
    Worker::Lock prepare_wait(bool is_for_program);

    Job job_;
    const Setup setup_;
    Neighbourhood neighbourhood_;
    Failures failures_;
    Crew crew_;
    Progress progress_;
    Freight freight_{crew_, neighbourhood_};
    RailSet left_out_ = 0;
};

}  // namespace railshmem

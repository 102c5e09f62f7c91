// The route to other hosts, as the layers above see it. It is where calls lock and wait.
#pragma once

#include "base/fresh_number.hpp"
#include "network/issue.hpp"
#include "network/worker_pool.hpp"

namespace railshmem {

// The requests that still need a local buffer.
struct TicketRange {
    void add(const Ticket& ticket) {
        if (!ticket.request) return;
        first = std::min(first, ticket.number);
        last = std::max(last, ticket.number);
    }

    std::uint64_t first = UINT64_MAX;
    std::uint64_t last = 0;
};

class Network {
public:
    // Start-up.

    // Opens the rails, and completes the job's info, which lists them. Throws Error.
    Network(Job job, Setup setup);

    [[nodiscard]] const Job& job() const { return job_; }
    [[nodiscard]] const PeerInfo& info() const { return job_.info; }
    // Whether atomics are not coherent with the CPU's, so that even those on this host must go through a NIC.
    [[nodiscard]] bool has_one_actor() const { return job_.has_one_actor; }
    // Whether transfers of all sizes go as batches, so that they survive a failure on a provider with no connections.
    [[nodiscard]] bool batches_all() const { return largest_whole_ != SIZE_MAX; }
    // Whether the NICs can read and write a GPU's memory themselves.
    [[nodiscard]] bool reaches_devices() const { return abilities_of(*setup_.nics.front()).device_memory; }

    // Nothing may be sent or polled before this, nor this be called before all PEs are in the directory.
    void start(Nodes nodes, NodeMemory memory);
    Progress& progress() { return progress_; }
    WorkerPool& workers() { return workers_; }

    // An answer to the probe marks our rail as good.
    void send_probe(int pe, RailPair rails);
    [[nodiscard]] RailSet good_rails() const { return workers_.main_worker().good_rails(); }
    void end_probes(RailSet bad);

    // From here on other PEs may vanish, so failures are no longer reported.
    void expect_failures() { job_.enter(Job::Stage::ending); }

    // Lets the NICs reach an extra heap. Throws Error.
    void expose(Segment segment, Extent memory, Residence residence) {
        workers_.register_memory(memory, residence, segment - segment_count);
    }
    // From now on other PEs may use it. `near` are our rails.
    void serve(Segment segment, NodeMemory::Extra extra, RailSet near);
    // Spares a buffer that outlives the network the copy through a registered one, if the NICs agree.
    void offer(Extent buffer);

    // Operations, in operations.cpp.

    StreamSet* open_streams(Purpose purpose) { return &workers_.open_streams(purpose); }
    void close_streams(StreamSet* streams);

    void put(StreamSet& streams, int pe, Location to, const void* source, std::size_t size, Wait wait) {
        streams.uses_batches() ? record_put(streams, pe, to, source, size, wait)
                               : post_put(streams, pe, to, source, size, wait);
    }
    [[gnu::always_inline]] void put_word(StreamSet& streams, int pe, Location to, std::uint64_t word) {
        streams.uses_batches() ? record_word(word, pe, streams, to) : post_word(word, pe, streams, to);
    }
    void get(StreamSet& streams, int pe, void* destination, Location from, std::size_t size, Wait wait);
    void put_blocks(StreamSet& streams, int pe, Location to, const std::byte* source, Blocks blocks);
    void get_blocks(StreamSet& streams, int pe, std::byte* destination, Location from, Blocks blocks);
    void update(StreamSet& streams, int pe, Location target, AtomicOp op, std::uint8_t size, std::uint64_t operand);
    // Fetches the old value unless `result` is null. Someone is taken to be waiting for a signal.
    void atomic(StreamSet& streams, int pe, Location target, const Atomic& atomic, void* result, Wait wait,
                bool is_signal = false);
    // For control messages the target's CPU applies both, whatever the provider and the settings.
    void put_signal(StreamSet& streams, int pe, Location to, const void* source, std::size_t size, Location signal,
                    const Atomic& update, Wait wait);
    // `first` is the first of the blocks.
    TicketRange transfer(StreamSet& streams, int pe, DeviceTransfer first, Blocks blocks);
    void await(StreamSet& streams, int pe, TicketRange tickets);

    static void fence(StreamSet& streams) { streams.epoch.store(fresh_number(), std::memory_order_relaxed); }
    // Waits for what was issued before the call: to one PE, or to all if `pe` is negative.
    void quiet(StreamSet& streams, int pe = -1);
    void quiet_all();

    // Sends what waits in open batches.
    static void flush(StreamSet& streams);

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
        workers_.wait_until(workers_.main_worker(), lock, true, done, describe);
    }

    // Counts.

    struct RailTotals {
        Traffic traffic;
        std::uint64_t native_puts = 0;
        std::uint64_t native_gets = 0;
        std::uint64_t links_down = 0;  // at present
        bool left_out = false;         // at start-up, and not used since
    };
    std::vector<RailTotals> totals();

    // The program's operations, by direction.
    struct Counts {
        std::array<std::uint64_t, 2> issued;
        std::array<std::uint64_t, 2> completed;
    };
    static Counts counts(StreamSet& streams);
    // The batched operations of other PEs on this one.
    [[nodiscard]] std::uint64_t applied() const { return load_word(&memory_.registry(memory_.my_index).applied); }

private:
    template <class Attempt>
    Ticket issue_with_room(StreamSet& streams, Worker::Lock& lock, int pe, const Attempt& attempt);
    template <class Attempt>
    void carry_out(StreamSet& streams, int pe, Wait wait, const Attempt& attempt);
    void record_put(StreamSet& streams, int pe, Location to, const void* source, std::size_t size, Wait wait);
    void post_put(StreamSet& streams, int pe, Location to, const void* source, std::size_t size, Wait wait);
    void put_slowly(StreamSet& streams, int pe, Location to, const void* source, std::size_t size, Wait wait);
    void get_slowly(StreamSet& streams, int pe, void* destination, Location from, std::size_t size, Wait wait);
    void atomic_slowly(StreamSet& streams, int pe, Location target, const Atomic& atomic, void* result, Wait wait,
                       bool is_signal);
    // The word and the PE stay in the registers in which the C routines get them.
    void record_word(std::uint64_t word, int pe, StreamSet& streams, Location to);
    void post_word(std::uint64_t word, int pe, StreamSet& streams, Location to);
    void post_word_again(Run& run);
    void lock_and_put_word(std::uint64_t word, int pe, StreamSet& streams, Location to);
    void put_word_slowly(std::uint64_t word, int pe, StreamSet& streams, Location to);
    TicketRange move_blocks(StreamSet& streams, Worker::Lock& lock, int pe, Direction direction, std::byte* local,
                            Location remote, Blocks blocks);
    void await(StreamSet& streams, Worker::Lock& lock, int pe, TicketRange tickets);
    Worker::Lock prepare_wait(bool is_for_program);

    Job job_;
    const Setup setup_;
    NodeMemory memory_;
    WorkerPool workers_{job_, setup_, memory_};
    Progress progress_{workers_, job_};
    std::size_t largest_whole_ = SIZE_MAX;  // a longer put or get is cut into batches
    RailSet left_out_ = 0;
};

}  // namespace railshmem

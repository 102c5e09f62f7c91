// The route to other hosts, as the layers above own it.
#pragma once

#include "base/function_ref.hpp"
#include "network/health.hpp"
#include "network/operations.hpp"
#include "network/worker_pool.hpp"

namespace railshmem {

class Network {
public:
    // Start-up.

    // Opens the rails, and completes the job's info, which lists them. Throws Error.
    Network(Job job, Setup setup);

    [[nodiscard]] const Job& job() const { return job_; }
    [[nodiscard]] const Provider& provider() const { return setup_.provider; }
    [[nodiscard]] const PeerInfo& info() const { return job_.info; }
    // Whether atomics are not coherent with the CPU's, so that even those on this host must go through a NIC.
    [[nodiscard]] bool has_one_actor() const { return job_.has_one_actor; }
    // Whether transfers of all sizes go as batches, so that they survive a failure on a provider with no connections.
    [[nodiscard]] bool batches_all() const { return job_.largest_whole != SIZE_MAX; }
    // Whether the NICs can read and write a GPU's memory themselves.
    [[nodiscard]] bool reaches_devices() const { return abilities_of(*setup_.nics.front()).device_memory; }

    // Nothing may be sent or polled before this, nor this be called before all PEs are in the directory.
    void start(Nodes nodes, NodeMemory memory, HostRing ring = {});
    Progress& progress() { return progress_; }
    WorkerPool& workers() { return workers_; }

    // An answer to the probe marks our rail as good.
    void send_probe(int pe, RailPair rails);
    [[nodiscard]] RailSet good_rails() const { return workers_.main_worker().good_rails(); }
    void end_probes(RailSet bad);

    // From here on other PEs may vanish, so failures are no longer reported.
    void expect_failures() { job_.enter(Job::Stage::ending); }

    // Lets the NICs reach an extra heap. Throws Error.
    void expose(Segment segment, Extent memory, const Residence& residence) {
        workers_.register_memory(memory, residence, segment - segment_count);
    }
    // From now on other PEs may use it. `near` are our rails.
    void serve(Segment segment, NodeMemory::Extra extra, RailSet near);
    // Spares a buffer that outlives the network the copy through a registered one, if the NICs agree.
    void offer(Extent buffer);

    // Contexts. Their operations are in operations.hpp.

    StreamSet* open_streams(Purpose purpose) { return &workers_.open_streams(purpose); }
    void close_streams(StreamSet* streams);

    void quiet_all();

    // Waits and tests, which send the open batches of their own thread.

    void flush_own() { prepare_wait(false); }
    // For a test that failed. Returns whether anything happened.
    bool poll();
    // For one that did not. The program may be about to compute, or to issue more.
    void nudge();

    // Serves the rails until `done`, which looks at memory that other PEs write.
    void wait_for_memory(FunctionRef<bool> done, FunctionRef<Awaited> describe, bool is_for_program,
                         bool advances_requests = false);

    // For a program that has long polled in vain.
    void note_wait() { workers_.main_worker().host_watch.note_wait(now()); }

    // Messages that never wait and never time out, as the worker has them.

    bool send_aside(int pe, Location to, std::span<const std::byte> bytes, Location word, std::uint64_t value);
    bool is_aside_busy(int pe);

    // Counts.

    struct RailTotals {
        Traffic traffic;
        std::uint64_t native_puts = 0;
        std::uint64_t native_gets = 0;
        std::uint64_t links_down = 0;  // at present
        bool left_out = false;         // at start-up, and not used since
    };
    std::vector<RailTotals> totals();

    // The same from our own books, which disturbs no work, with what is amiss.
    Health health();

    // The program's operations, by direction.
    struct Counts {
        std::array<std::uint64_t, 2> issued;
        std::array<std::uint64_t, 2> completed;
    };
    static Counts counts(StreamSet& streams);
    // The batched operations of other PEs on this one.
    [[nodiscard]] std::uint64_t applied() const { return load_word(&memory_.registry(memory_.my_index).applied); }

private:
    Worker::Lock prepare_wait(bool is_for_program);

    Job job_;
    const Setup setup_;
    NodeMemory memory_;
    WorkerPool workers_{job_, setup_, memory_};
    Progress progress_{workers_, job_};
    RailSet left_out_ = 0;
};

}  // namespace railshmem

// Ends a job that waits for a host which has gone, although nothing is in flight toward it.
//
// The hosts form a ring. While a PE of one waits, it calls the next twice a second, and a host that does not wait
// passes the call on. So each host gets and sends one call in that time, however large the job, and none while nobody
// waits. A call is a batch, and its acknowledgement is the answer. Any PE of a node may call, and any of a host may
// answer.
#pragma once

#include "network/batch/node_memory.hpp"

namespace railshmem {

class Worker;

class HostWatch {
public:
    HostWatch(const Job& job, const NodeMemory& memory, Seconds timeout)
        : job_(job), memory_(memory), timeout_(timeout) {}

    // A wait has lasted for a call's period, and goes on. It needs no lock.
    void note_wait(Seconds time) const {
        if (is_on()) store_word(&memory_.registry(0).calls.waited_at, time);
    }
    // At each tick of the main worker.
    void look(Worker& worker, Seconds time);
    [[nodiscard]] bool needs_timer() const { return unsent_hops_ != 0 || (is_on() && load_word(call_word()) != 0); }

private:
    // The PEs of a host that we have called since its last answer.
    struct Called {
        std::vector<int> pes;
        Seconds since = 0;
        std::size_t turn = 0;
    };

    [[nodiscard]] bool is_on() const {
        return job_.ring.hosts > 1 && timeout_ > 0 && job_.stage() != Job::Stage::starting;
    }
    // It says how far the latest call has come from a host that waits.
    [[nodiscard]] std::uint64_t* call_word() const {
        return reinterpret_cast<std::uint64_t*>(memory_.members[memory_.my_index][scratch_segment] +
                                                job_.ring.call_word.offset());
    }
    void call(Worker& worker, const HostRing::Host& host, Called& called, std::uint64_t hops, Seconds time) const;
    static bool has_answered(Worker& worker, Called& called);
    void judge(Worker& worker, Seconds silence, Seconds time) const;

    const Job& job_;
    const NodeMemory& memory_;
    Seconds timeout_;
    Called next_;
    Called previous_;
    Seconds previous_answered_ = 0;
    Seconds running_at_ = 0;         // in the stage after, this PE waits for the launcher
    std::uint64_t unsent_hops_ = 0;  // of a call that waits for the launcher, or for room
};

}  // namespace railshmem

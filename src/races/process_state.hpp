// What the threads of one PE share, and other PEs do not need.
#pragma once

#include <functional>
#include <map>

#include "races/job_state.hpp"

namespace railshmem::races {

struct Race {
    Access earlier;
    Access later;
    int owner;  // as in Bytes
    std::uint64_t first_byte;
    // What the later one's thread knew of the earlier one:
    bool was_issued;
    bool was_fenced;
    const char* last_order;  // the routine by which it last learned of another thread, or null
};

// Of private memory only the buffers of operations are known, and only until those are complete. It may be used again
// after that by way of the allocator, whose locks nobody sees.
struct PrivateBuffers {
    SpinLock lock;
    Shadow& shadow;
    VectorClock done{};                  // by any thread's quiet
    std::map<Component, Time> latest{};  // by stream, while it has any
    std::uint64_t start = 0;             // all lie between these two
    std::uint64_t end = 0;
};

struct ProcessState {
    JobState& job;
    int me;
    int pes;
    PrivateBuffers buffers;
    bool has_unseen_polls = false;
    // These are called under a lock.
    std::function<void(const Race&)> found{};
    std::function<void()> forgot = [] {};
    std::function<void()> buffers_changed = [] {};

    SpinLock lock{};
    std::vector<Component> ended_threads{};
};

}  // namespace railshmem::races

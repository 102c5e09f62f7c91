// shmem_global_exit. Launchers kill PEs without flushing their output, and some ignore an abort with status 0, so the
// PEs tell each other, and a thread in each flushes and leaves. The launcher's abort is only the last resort.
#pragma once

#include <atomic>
#include <condition_variable>
#include <functional>
#include <mutex>
#include <span>
#include <thread>

#include "launch/launcher.hpp"
#include "runtime/collection.hpp"

namespace railshmem {

class JobExit {
public:
    // `node_of` names, for each PE, the first of those that it shares memory with.
    JobExit(Launcher& launcher, std::span<const int> node_of, Collection& collection);
    JobExit(const JobExit&) = delete;
    JobExit& operator=(const JobExit&) = delete;
    ~JobExit();

    // Ends all other PEs with status 0, then calls exit(status), which thus becomes the job's.
    [[noreturn]] void end_job(int status);

    // Whether this PE is inside end_job. If another PE is ending the job instead, this does not return.
    [[nodiscard]] bool is_ending() const;

    // Ends the process with what stdio still holds written out. It runs no more exit handlers.
    [[noreturn]] void leave(int status) const;

    // Runs `action` on our thread, unless this object is destroyed or given a new deadline first.
    void set_deadline(Seconds delay, std::function<void()> action);

private:
    enum class State { running, ending, told };

    void watch();
    void tell(bool other_nodes) const;
    void meet_others(int status) const;

    Launcher& launcher_;
    std::span<const int> node_of_;
    Collection& collection_;
    std::atomic<State> state_ = State::running;
    std::mutex mutex_;
    std::condition_variable wakeup_;
    bool stopping_ = false;
    Seconds deadline_ = 0;
    std::function<void()> action_;
    std::thread thread_;
};

}  // namespace railshmem

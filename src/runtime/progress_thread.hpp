// The thread that serves the rails while the program computes.
#pragma once

#include <sys/prctl.h>
#include <sys/syscall.h>

#include "base/thread.hpp"
#include "network/progress.hpp"

namespace railshmem {

class ProgressThread {
public:
    explicit ProgressThread(Progress& progress)
        : progress_(progress), thread_(start_thread("shmem-progress", [this] {
              ask_to_be_prompt();
              progress_.run();
          })) {}
    ProgressThread(const ProgressThread&) = delete;
    ProgressThread& operator=(const ProgressThread&) = delete;
    ~ProgressThread() {
        progress_.stop();
        thread_.join();
    }

private:
    // The thread shares its core with a program that never sleeps. From Linux 6.12 on, one that asks for short time
    // slices gets the core as soon as it wakes, and no more of it in all. Older kernels ignore the request.
    static void ask_to_be_prompt() {
        struct {
            std::uint32_t size, policy;
            std::uint64_t flags;
            std::int32_t nice;
            std::uint32_t priority;
            std::uint64_t runtime, deadline, period;
        } attributes{};
        if (syscall(SYS_sched_getattr, 0, &attributes, sizeof attributes, 0) == 0 && attributes.policy == SCHED_OTHER) {
            attributes.runtime = 100'000;
            syscall(SYS_sched_setattr, 0, &attributes, 0);
        }
        prctl(PR_SET_TIMERSLACK, 5'000);
    }

    Progress& progress_;
    std::thread thread_;
};

}  // namespace railshmem

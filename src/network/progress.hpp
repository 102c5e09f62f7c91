// What the progress thread does: it polls each worker that the program is not polling.
#pragma once

#include "network/crew.hpp"

namespace railshmem {

class Progress {
public:
    Progress(Crew& crew, const Failures& failures) : crew_(crew), failures_(failures) {}

    // Returns after a call of `stop` from another thread.
    void run();
    void stop();

private:
    // When to look at a worker again.
    struct Watch {
        Seconds deadline = 0;
        Seconds served = 0;
        Seconds program_seen = 0;
        Seconds locked_out = 0;  // the length of the last nap, if the worker was locked
        std::vector<pollfd> descriptors;
    };

    static void serve(Worker& worker, bool is_main, Watch& watch);
    void sleep(std::span<Watch> watches);

    Crew& crew_;
    const Failures& failures_;
    std::array<Watch, max_workers> watches_;
    std::vector<pollfd> descriptors_;
    std::atomic<bool> is_stopping_ = false;
};

}  // namespace railshmem

// One thread's wait at a worker, which it polls meanwhile. It lets go of the lock between polls.
#pragma once

#include "base/backoff.hpp"
#include "network/crew.hpp"

namespace railshmem {

class Vigil {
public:
    // With nothing else to do, a helpful waiter also serves the main worker, and those where its thread has left work.
    // The progress thread would, but later.
    enum class Manner : bool { aloof, helpful };

    // `describe` gives the text after "waiting for" in a stall report. Both functions are called with the lock held.
    template <class Done, class Describe>
    static void keep(Crew& crew, Worker& worker, Worker::Lock& lock, Manner manner, const Done& done,
                     const Describe& describe) {
        if (done()) return;
        for (Vigil vigil(crew, worker, lock, manner);;) {
            if (worker.poll()) vigil.backoff_.restart();
            if (done()) return;
            vigil.backoff_.report_stall(describe);
            vigil.pause();
            if (done()) return;
        }
    }

    Vigil(const Vigil&) = delete;
    Vigil& operator=(const Vigil&) = delete;

private:
    Vigil(Crew& crew, Worker& worker, Worker::Lock& lock, Manner manner)
        : crew_(crew), worker_(worker), lock_(lock), manner_(manner) {
        worker.attendance().wait_begins();
    }
    ~Vigil() { worker_.attendance().wait_ends(worker_.last_poll()); }

    void pause();
    bool help();

    Crew& crew_;
    Worker& worker_;
    Worker::Lock& lock_;
    Manner manner_;
    Backoff backoff_{256};
};

}  // namespace railshmem

// Waits for memory that other PEs write, and serves the network meanwhile.
#pragma once

#include "base/backoff.hpp"
#include "comm/routes.hpp"
#include "network/network.hpp"

namespace railshmem {

enum class Waiter : bool { library, program };

// `describe` gives the text after "waiting for" in a stall report.
template <class Done, class Describe>
void wait_for(Waiter waiter, const Done& done, const Describe& describe) {
    if (done()) return;
    if (routes.network) return routes.network->wait_for_memory(done, describe, waiter == Waiter::program);
    for (Backoff backoff(2048); !done();) {
        backoff.report_stall(describe);
        if (const Seconds nap = backoff.pause(); nap > 0) sleep_for(nap);
    }
}

// For a test that failed. The program may be spinning on it, so others get their turn.
inline void let_others_proceed() {
    const bool active = routes.network && routes.network->poll();
    if (!active && patience.crowded) yield_cpu();
}

// For a test that succeeded. The program may compute next, with an answer that others wait for still in a batch.
inline void send_leftovers() {
    if (routes.network) routes.network->nudge();
}

}  // namespace railshmem

// Waits for memory that other PEs write, and serves the network meanwhile.
#pragma once

#include "base/backoff.hpp"
#include "base/function_ref.hpp"
#include "comm/delays.hpp"

namespace railshmem {

// The first may hold what a non-blocking collective needs, and so advances none.
enum class Waiter : std::uint8_t { library, collective, program };

// These three are Network's, in context.cpp.
void wait_on_network(FunctionRef<bool> done, FunctionRef<Awaited> describe, Waiter waiter);
bool poll_network();
void nudge_network();

// `describe` gives an Awaited.
template <class Done, class Describe>
void wait_for(Waiter waiter, const Done& done, const Describe& describe) {
    if (done()) return;
    if (routes.delayer && waiter == Waiter::program) [[unlikely]]
        routes.delayer->release_newest();
    if (routes.network) return wait_on_network(done, describe, waiter);
    for (Backoff backoff(2048, waiter != Waiter::library); !done();) {
        backoff.show(describe);
        if (const Seconds nap = backoff.pause(); nap > 0) sleep_for(nap);
    }
}

// For a test that failed. The program may be spinning on it, so others get their turn.
inline void let_others_proceed() {
    if (routes.delayer) [[unlikely]]
        routes.delayer->release_newest();
    const bool active = routes.network && poll_network();
    if (!did_requests_advance() && !active && wait_rules.crowded) yield_cpu();
}

// Shows a loop of tests as a wait.
template <class Describe>
void note_test(const void* address, bool has_succeeded, const Describe& describe) {
    if (has_succeeded)
        poll_succeeded(address);
    else if (wants_sample()) [[unlikely]]
        sample_poll(Poll::failed, address, routes.me, 0, describe);
}

// For a test that succeeded. The program may compute next, with an answer that others wait for still in a batch.
inline void send_leftovers() {
    if (routes.network) nudge_network();
}

}  // namespace railshmem

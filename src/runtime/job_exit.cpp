#include "runtime/job_exit.hpp"

#include <cstdio>
#include <iostream>

#include "base/thread.hpp"
#include "collective/slots.hpp"
#include "comm/context.hpp"
#include "network/network.hpp"

namespace railshmem {
namespace {

// The word holds 1 in its upper half and the status in its lower, once the job is to end.
const Location request_word = Location::at(scratch_segment, std::size_t{Slots::job_exit} * Slots::size);

std::uint64_t* request() {
    return reinterpret_cast<std::uint64_t*>(routes.segments[scratch_segment].base + request_word.offset());
}

}  // namespace

JobExit::JobExit(Launcher& launcher, std::span<const int> node_of, Collection& collection)
    : launcher_(launcher), node_of_(node_of), collection_(collection) {
    if (launcher.pes() > 1) thread_ = start_thread("shmem-exit", [this] { watch(); });
}

JobExit::~JobExit() {
    std::unique_lock lock(mutex_);
    stopping_ = true;
    lock.unlock();
    wakeup_.notify_one();
    if (thread_.joinable()) thread_.join();
}

void JobExit::set_deadline(Seconds delay, std::function<void()> action) {
    const std::lock_guard lock(mutex_);
    deadline_ = now() + delay;
    action_ = std::move(action);
}

void JobExit::watch() {
    std::unique_lock lock(mutex_);
    while (!wakeup_.wait_for(lock, std::chrono::milliseconds(100), [&] { return stopping_; })) {
        State running = State::running;
        if (const std::uint64_t word = load_word(request());
            word != 0 && state_.compare_exchange_strong(running, State::told)) {
            if (node_of_[static_cast<std::size_t>(routes.me)] == routes.me) tell(false);
            std::cout.flush();
            fcloseall();  // As exit does, this flushes without the locks that a thread blocked in a read would hold.
            meet_others(static_cast<int>(word));
            leave(0);
        }
        if (action_ && now() > deadline_) action_();
    }
}

// Another node hears it from its first PE.
void JobExit::tell(bool other_nodes) const {
    for (int pe = 0; pe < launcher_.pes(); ++pe)
        if (is_mapped(pe) || (other_nodes && node_of_[static_cast<std::size_t>(pe)] == pe))
            send_control(pe, request_word, nullptr, 0, request_word, load_word(request()));
}

// Nobody leaves before all have flushed, since the first failing status makes the launcher kill the rest.
void JobExit::meet_others(int status) const {
    if (routes.network) routes.network->expect_failures();
    collection_.finish(20);
    if (launcher_.meet(10)) return;
    launcher_.abort_job(status);
    _exit(status);
}

void JobExit::end_job(int status) {
    if (State running = State::running; !state_.compare_exchange_strong(running, State::ending))
        for (;;) pause();
    store_word<std::uint64_t>(request(), 1ULL << 32 | static_cast<std::uint32_t>(status));
    set_deadline(30, [this, status] { leave(status); });  // An exit handler may wait for PEs that are gone.
    tell(true);
    std::fflush(stdout);
    meet_others(status);
    std::exit(status);
}

bool JobExit::is_ending() const {
    while (state_ == State::told) pause();
    return state_ == State::ending;
}

void JobExit::leave(int status) const {
    fcloseall();
    launcher_.leave();
    disconnect_launcher(true);
    _exit(status);
}

}  // namespace railshmem

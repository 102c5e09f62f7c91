#include "scheduler.hpp"

#include <ucontext.h>

#include <algorithm>
#include <memory>

namespace simulator {
namespace {

constexpr std::size_t stack_size = 256 << 10;

Scheduler* current = nullptr;
// Kept from one simulation to the next, which saves the page faults.
std::vector<std::unique_ptr<std::byte[]>> stacks;

std::jmp_buf starter;

// swapcontext would do, but for its system call, which takes half of all the time.
[[gnu::noinline]] void switch_to(std::jmp_buf there, std::jmp_buf here) {
    if (_setjmp(here) == 0) _longjmp(there, 1);
}

// Turns in which nothing happens grow longer, or a long wait would take millions of them.
Seconds next_turn() {
    Seconds& spin = current->running->spin;
    return spin = std::clamp(4 * spin, current->shortest_turn, 1e-3);
}

bool any_is_readable(const Process& process, std::span<pollfd> descriptors) {
    bool any = false;
    for (pollfd& one : descriptors) {
        one.revents = one.fd >= 0 && process.descriptors[static_cast<std::size_t>(one.fd)]() ? POLLIN : 0;
        any |= one.revents != 0;
    }
    return any;
}

}  // namespace

void Process::stir() {
    Scheduler& scheduler = Scheduler::instance();
    for (Thread* thread : threads) {
        thread->spin = 0;
        if (thread->rest == Thread::Rest::spinning)
            scheduler.wake(*thread, scheduler.time() + scheduler.chance.up_to(1e-6));
        else if (thread->rest == Thread::Rest::watching && any_is_readable(*this, thread->watched))
            scheduler.wake(*thread, scheduler.time() + scheduler.chance.up_to(2e-5));
    }
}

Scheduler::Scheduler(std::uint64_t seed) : chance(seed) { current = this; }
Scheduler::~Scheduler() { current = nullptr; }
Scheduler& Scheduler::instance() { return *current; }

void Scheduler::push(Seconds time, Thread* thread, std::uint64_t index) {
    heap_.push_back({time, events_++, thread, index});
    std::push_heap(heap_.begin(), heap_.end());
}

void Scheduler::at(Seconds time, std::function<void()> action) {
    if (free_actions_.empty()) {
        free_actions_.push_back(actions_.size());
        actions_.emplace_back();
    }
    actions_[free_actions_.back()] = std::move(action);
    push(time, nullptr, free_actions_.back());
    free_actions_.pop_back();
}

void Scheduler::run_body() {
    Thread& thread = current->threads_.back();
    switch_to(starter, thread.place);
    thread.body();
    std::erase(thread.process->threads, &thread);
    _longjmp(current->home_, 1);
}

// The thread runs just far enough to be jumped back into.
void Scheduler::start(Process& owner, std::function<void()> body) {
    if (stacks.size() == threads_.size()) stacks.push_back(std::make_unique_for_overwrite<std::byte[]>(stack_size));
    ucontext_t context{};
    getcontext(&context);
    context.uc_stack = {stacks[threads_.size()].get(), 0, stack_size};
    makecontext(&context, run_body, 0);
    Thread& thread = threads_.emplace_back();
    thread.process = &owner;
    thread.body = std::move(body);
    owner.threads.push_back(&thread);
    wake(thread, time_);
    if (_setjmp(starter) == 0) setcontext(&context);
}

void Scheduler::wake(Thread& thread, Seconds time) {
    thread.rest = Thread::Rest::deaf;
    push(time, &thread, thread.rests);
}

void Scheduler::resume(Thread& thread) {
    ++thread.rests;
    if (thread.process->stopped_until > time_) return wake(thread, thread.process->stopped_until);
    thread.rest = Thread::Rest::deaf;
    running = &thread;
    const Process* last = std::exchange(process, thread.process);
    if (last != process && process->enter) process->enter();
    switch_to(thread.place, home_);
    running = nullptr;
}

void Scheduler::rest(Thread::Rest how, Seconds length) {
    Thread& thread = *running;
    wake(thread, time_ + length + std::exchange(thread.debt, 0));
    thread.rest = how;
    switch_to(home_, thread.place);
}

void Scheduler::spend(Seconds work) {
    if (!running) return;
    running->debt += work;
    if (running->debt >= quantum) rest(Thread::Rest::deaf, 0);
}

bool Scheduler::run_until(const std::function<bool()>& is_done, Seconds limit) {
    process = nullptr;
    for (const Seconds end = time_ + limit; !is_done();) {
        if (heap_.empty() || heap_.front().time > end) {
            time_ = end;
            return false;
        }
        std::pop_heap(heap_.begin(), heap_.end());
        const Event event = heap_.back();
        heap_.pop_back();
        time_ = std::max(time_, event.time);
        if (!event.thread) {
            free_actions_.push_back(event.index);
            std::exchange(actions_[event.index], nullptr)();
        } else if (event.thread->rests == event.index) {
            resume(*event.thread);
        }
    }
    return true;
}

}  // namespace simulator

namespace railshmem {

using simulator::current;
using Rest = simulator::Thread::Rest;

Seconds now() { return current->time(); }

void relax_cpu() { current->rest(Rest::spinning, simulator::next_turn()); }

void yield_cpu() { relax_cpu(); }
bool shares_core() { return true; }
void sleep_for(Seconds length) { current->rest(Rest::deaf, length); }

bool sleep_on(std::span<pollfd> descriptors, Seconds limit) {
    const simulator::Process& process = *current->process;
    current->spend(1e-7);
    if (limit > 0 && !simulator::any_is_readable(process, descriptors)) {
        current->running->watched = descriptors;
        current->rest(Rest::watching, std::max(limit + 1e-9, current->naps_grow ? simulator::next_turn() : 0));
    }
    return simulator::any_is_readable(process, descriptors);
}

ThreadName this_thread() { return current->running; }

// A process has one alarm, which is its first descriptor.
Alarm::Alarm() {
    simulator::Process* process = current->process;
    process->descriptors.at(0) = [process] { return process->is_rung; };
}

void Alarm::ring() const {
    current->process->is_rung = true;
    current->process->stir();
}

void Alarm::clear() const { current->process->is_rung = false; }
int Alarm::descriptor() const { return 0; }

}  // namespace railshmem

#include "collective/requests.hpp"

#include "base/thread.hpp"
#include "comm/wait.hpp"

namespace railshmem {

Requests::Requests() : thread_(start_thread("shmem-requests", [this] { serve(); })) {}

Requests::~Requests() {
    Lock lock(mutex_);
    is_stopping_ = true;
    advance_requests = nullptr;
    lock.unlock();
    has_work_.notify_one();
    thread_.join();
}

Requests::Number Requests::start(Group& group, const void* call, Collective collective) {
    Lock lock(mutex_);
    const Number number = ++latest_;
    const auto& outcome = unclaimed_[number] = std::make_shared<Outcome>(&group);
    queues_[&group].jobs.push_back({current_call.routine, call, std::move(collective), outcome});
    group.set_has_requests(true);
    advance_requests = [] { return requests->advance(); };
    ++moves_;
    lock.unlock();
    has_work_.notify_one();
    return number;
}

bool Requests::advance(Group& group, Job& job) {
    if (job.has_begun && !group.may_resume()) return false;
    const char* routine = std::exchange(current_call.routine, job.routine);
    deferred_call = job.call;
    group.set_is_deferred(true);
    if (std::exchange(job.has_begun, true))
        group.resume();
    else
        job.task = ending_job_on_error([&] { return job.collective(job.succeeds); });
    group.set_is_deferred(false);
    deferred_call = nullptr;
    current_call.routine = routine;
    return true;
}

bool Requests::advance() {
    Lock lock(mutex_, std::try_to_lock);
    if (!lock || deferred_call) return false;
    const std::uint64_t before = moves_;
    for (auto entry = queues_.begin(); entry != queues_.end();) {
        auto& [group, queue] = *entry;
        Job& job = queue.jobs.front();
        if (queue.is_running || (job.has_begun && group->lacks_word())) {
            ++entry;
            continue;
        }
        queue.is_running = true;
        lock.unlock();
        moves_ += advance(*group, job);
        lock.lock();
        queue.is_running = false;
        if (!job.task.is_done()) {
            ++entry;
            continue;
        }
        const std::shared_ptr<Outcome> outcome = job.outcome;
        const State state = job.succeeds ? State::done : State::failed;
        queue.jobs.pop_front();
        if (queue.jobs.empty()) group->set_has_requests(false), entry = queues_.erase(entry);
        outcome->state = state;
    }
    if (queues_.empty()) advance_requests = nullptr;
    return moves_ != before;
}

// Of any group, without one.
Awaited Requests::describe(const Group* group, bool adopts_call) {
    const Lock lock(mutex_);
    const auto found = group ? queues_.find(const_cast<Group*>(group)) : queues_.begin();
    if (found == queues_.end() || found->second.is_running || !found->second.jobs.front().has_begun)
        return {"a non-blocking collective"};
    Awaited awaited = found->first->describe_suspension();
    if (const Job& job = found->second.jobs.front(); adopts_call)
        current_call.routine = job.routine, deferred_call = job.call;
    return awaited;
}

// A stall is reported with the line that started the collective.
void Requests::serve() {
    is_background_thread = true;
    for (Lock lock(mutex_);; lock.lock()) {
        has_work_.wait(lock, [&] { return is_stopping_ || (!queues_.empty() && helpers_ == 0); });
        if (is_stopping_) return;
        const std::uint64_t before = moves_;
        lock.unlock();
        if (advance()) continue;
        wait_for(
            Waiter::collective,
            [&] { return deferred_call = nullptr, moves_ != before || helpers_ > 0 || is_stopping_; },
            [&] { return describe(nullptr, true); });
    }
}

void Requests::help_until(FunctionRef<bool> done, const Group* group) {
    if (done()) return;
    ++helpers_;
    advance();
    wait_for(Waiter::collective, done, [&] { return describe(group, false); });
    Lock lock(mutex_);
    const bool has_left_work = --helpers_ == 0 && !queues_.empty();
    lock.unlock();
    if (has_left_work) has_work_.notify_one();
}

Requests::State Requests::claim(Number number) {
    const Lock lock(mutex_);
    const auto entry = unclaimed_.find(number);
    if (entry == unclaimed_.end()) return State::unknown;
    const State state = entry->second->state;
    if (state != State::pending) unclaimed_.erase(entry);
    return state;
}

Requests::State Requests::test(Number number) {
    if (const State state = claim(number); state != State::pending) return state;
    let_others_proceed();
    const State state = claim(number);
    if (state == State::pending) yield_cpu();  // our thread may be in the middle of it, and bound to this core
    return state;
}

Requests::State Requests::wait(Number number) {
    send_own_batches();
    Lock lock(mutex_);
    const auto entry = unclaimed_.extract(number);
    lock.unlock();
    if (!entry) return State::unknown;
    const Outcome& outcome = *entry.mapped();
    help_until([&] { return outcome.state != State::pending; }, outcome.group);
    return outcome.state;
}

void Requests::finish(Group& group) {
    help_until([&] { return !group.has_requests(); }, &group);
}

void Requests::finish_all() {
    help_until([] { return advance_requests == nullptr; }, nullptr);
}

}  // namespace railshmem

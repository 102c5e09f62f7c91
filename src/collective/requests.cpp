#include "collective/requests.hpp"

#include "base/thread.hpp"
#include "comm/wait.hpp"

namespace railshmem {

Requests::~Requests() {
    Lock lock(mutex_);
    is_stopping_ = true;
    lock.unlock();
    has_work_.notify_all();
    for (std::thread& thread : threads_) thread.join();
}

std::list<Requests::Queue>::iterator Requests::queue_of(const Group* group) {
    return std::find_if(queues_.begin(), queues_.end(), [&](const Queue& queue) { return &queue.group == group; });
}

Requests::Number Requests::start(Group& group, const void* call, std::function<void()> collective) {
    Lock lock(mutex_);
    const Number number = ++latest_;
    const auto found = queue_of(&group);
    const bool is_first = found == queues_.end();
    (is_first ? queues_.emplace_back(group) : *found)
        .jobs.push_back({number, current_call.routine, call, std::move(collective)});
    unclaimed_[number] = &group;
    group.set_has_requests(true);
    if (threads_.size() < queues_.size()) threads_.push_back(start_thread("shmem-requests", [this] { serve(); }));
    lock.unlock();
    if (is_first) has_work_.notify_one();
    return number;
}

void Requests::run_first(Lock& lock, Queue& queue, bool is_in_background) {
    queue.is_running = true;
    const Job job = std::move(queue.jobs.front());
    lock.unlock();
    const char* routine = std::exchange(current_call.routine, job.routine);
    deferred_call = job.call;
    waiters_on_thread = is_in_background ? &queue.waiters : nullptr;
    ending_job_on_error(job.collective);
    waiters_on_thread = nullptr;
    deferred_call = nullptr;
    current_call.routine = routine;

    lock.lock();
    queue.is_running = false;
    queue.jobs.pop_front();
    if (const auto entry = unclaimed_.find(job.number); entry != unclaimed_.end()) entry->second = nullptr;
    if (queue.jobs.empty()) {
        queue.group.set_has_requests(false);
        queues_.erase(queue_of(&queue.group));
    } else if (!is_in_background) {
        has_work_.notify_one();
    }
    has_ended_.notify_all();
}

void Requests::serve() {
    Lock lock(mutex_);
    while (!is_stopping_) {
        const auto idle =
            std::find_if(queues_.begin(), queues_.end(), [](const Queue& one) { return !one.is_running; });
        idle == queues_.end() ? has_work_.wait(lock) : run_first(lock, *idle, true);
    }
}

// The thread that runs a job reports its stall, with the line that started it.
void Requests::help_until(Lock& lock, const Group* group, Number last) {
    for (auto queue = queue_of(group); queue != queues_.end() && queue->jobs.front().number <= last;
         queue = queue_of(group)) {
        if (!queue->is_running) {
            run_first(lock, *queue, false);
            continue;
        }
        ++queue->waiters;
        has_ended_.wait(lock);
        // It may have gone, and another may have come.
        if (queue = queue_of(group); queue != queues_.end() && queue->waiters > 0) --queue->waiters;
    }
}

Requests::State Requests::test(Number number) {
    Lock lock(mutex_);
    const auto entry = unclaimed_.find(number);
    if (entry == unclaimed_.end()) return State::unknown;
    if (!entry->second) return unclaimed_.erase(entry), State::done;
    lock.unlock();
    let_others_proceed();
    yield_cpu();  // the job's thread may be bound to our core
    return State::pending;
}

Requests::State Requests::wait(Number number) {
    send_own_batches();
    Lock lock(mutex_);
    const auto entry = unclaimed_.find(number);
    if (entry == unclaimed_.end()) return State::unknown;
    const Group* group = entry->second;
    unclaimed_.erase(entry);
    help_until(lock, group, number);
    return State::done;
}

void Requests::finish(Group& group) {
    if (deferred_call) return;
    Lock lock(mutex_);
    help_until(lock, &group, latest_);
}

void Requests::finish_all() {
    Lock lock(mutex_);
    while (!queues_.empty()) help_until(lock, &queues_.front().group, latest_);
}

}  // namespace railshmem

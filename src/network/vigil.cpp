#include "network/vigil.hpp"

namespace railshmem {

bool Vigil::help() {
    bool is_active = false;
    crew_.visit_own(&worker_, [&](Worker& other) { is_active |= other.poll_in_passing(); });
    Worker& main = crew_.main_worker();
    if (&main == &worker_) return is_active;
    main.attendance().mark_polled();
    if (!main.ports().may_have_news()) return is_active;
    const Worker::Lock lock(main.mutex(), std::try_to_lock);
    return (lock && main.poll_in_passing()) || is_active;
}

void Vigil::pause() {
    lock_.unlock();
    Seconds nap = backoff_.pause();
    if (nap > 0 && worker_.ports().needs_polling() && !patience.crowded) {
        yield_cpu();
        nap = 0;
    }
    if (nap == 0 && manner_ == Manner::helpful && crew_.size() > 1 && help()) backoff_.restart();
    if (worker_.mutex().is_wanted()) yield_cpu();
    lock_.lock();
    if (nap == 0) return;

    const auto watched = worker_.ports().descriptors();
    std::array<pollfd, max_rails> descriptors;
    std::copy(watched.begin(), watched.end(), descriptors.begin());
    if (!worker_.ports().descriptors_suffice()) nap = std::min(nap, 1e-4);
    if (worker_.needs_timer()) nap = std::min(nap, Worker::tick);
    if (!worker_.ports().may_sleep()) return;
    lock_.unlock();
    if (sleep_on({descriptors.data(), watched.size()}, nap)) backoff_.restart();
    lock_.lock();
}

}  // namespace railshmem

// The detector's life, and that of the program's threads in it.
#include "races/detector.hpp"

#include <pthread.h>

#include <climits>

#include "comm/extra_memory.hpp"

namespace railshmem {
namespace races {
namespace {

constexpr std::size_t most_objects = 1 << 14;

// No destructor may run for these, since the program's own may still call us.
SpinLock live_lock;
std::weak_ptr<Detector>* live_owner = nullptr;
std::atomic<Detector*> live = nullptr;
pthread_key_t ending_key;
[[gnu::tls_model("initial-exec")]] thread_local Detector::Local* this_local = nullptr;

void set_range(WatchedRange& range, std::uintptr_t start, std::uintptr_t end) {
    store_word(&range.start, start);
    store_word(&range.size, end - start);
}

void watch_segments(const Segments& segments) {
    if (!instrumentation.watched) return;
    const auto set = [](WatchedRange& range, Extent extent) {
        const auto start = std::bit_cast<std::uintptr_t>(extent.base);
        set_range(range, start, start + extent.size);
    };
    set(instrumentation.watched->variables, segments[data_segment]);
    set(instrumentation.watched->heap, segments[heap_segment]);
    set(instrumentation.watched->others, {});
}

}  // namespace

Detector::Detector(const Descriptor& file)
    : shared_(file, race_file_size(static_cast<int>(routes.pes))),
      private_(create_memory_file("buffers", sizeof(Shadow)), sizeof(Shadow)),
      job_(*reinterpret_cast<JobState*>(shared_.extent().base)),
      process_{job_,
               routes.me,
               static_cast<int>(routes.pes),
               {{}, *reinterpret_cast<Shadow*>(private_.extent().base)},
               !instrumentation.watched},
      sites_(job_.pe(routes.me)),
      reporter_(job_) {
    process_.found = [this](const Race& race) { reporter_.report(race); };
    process_.buffers_changed = [this] { watch_others(); };
    process_.forgot = [this] {
        if (!job_.has_told_of_forgetting.exchange(true))
            warn("the check for races has forgotten old accesses, to bound its memory, and may miss races with them. ",
                 "A smaller input avoids that.");
    };
}

std::shared_ptr<Detector> Detector::start(const Descriptor& file) {
    auto detector = std::make_shared<Detector>(file);
    const std::lock_guard lock(live_lock);
    if (!live_owner) {
        live_owner = new std::weak_ptr<Detector>;
        pthread_key_create(&ending_key, end_thread);
        pthread_atfork(nullptr, nullptr, [] { live = nullptr; });
    }
    *live_owner = detector;
    live = detector.get();
    watch_segments(routes.segments);
    return detector;
}

void Detector::stop() {
    live = nullptr;
    const std::lock_guard lock(process_.buffers.lock);
    is_stopped_ = true;
    watch_segments({});
}

Detector::Local* Detector::local() {
    Detector* current = live.load(std::memory_order_acquire);
    if (this_local && this_local->detector.get() == current) [[likely]]
        return this_local;
    return current ? begin_thread() : nullptr;
}

Detector::Local* Detector::begin_thread() {
    const bool was_unobserved = std::exchange(is_unobserved, true);
    std::unique_lock lock(live_lock);
    const std::shared_ptr<Detector> detector = live_owner->lock();
    lock.unlock();
    delete this_local;
    this_local = detector ? new Local{detector, Thread(detector->process_)} : nullptr;
    pthread_setspecific(ending_key, this_local);
    is_unobserved = was_unobserved;
    return this_local;
}

// It waits for the last round, since the destructors of the program's own keys may still make calls.
void Detector::end_thread(void* local) {
    Local& ending = *static_cast<Local*>(local);
    if (++ending.rounds_of_ending < PTHREAD_DESTRUCTOR_ITERATIONS) return void(pthread_setspecific(ending_key, local));
    is_unobserved = true;
    if (Detector& detector = *ending.detector; &detector == live) {
        const Event event(ending);
        const std::lock_guard lock(detector.objects_lock);
        event->release(*detector.object(std::bit_cast<const void*>(pthread_self()), true));
    }
    delete std::exchange(this_local, nullptr);
}

Detector::Event::Event(Local& local, const char* routine) : local_(local) {
    Detector& detector = *local.detector;
    if (detector.are_threads_merged.load(std::memory_order_relaxed)) {
        lock_ = std::unique_lock(detector.merged_lock_);
        if (std::exchange(local.thread, &detector.merged_) == &local.own) {
            VectorClock known;
            local.own.release(known);
            detector.merged_.acquire(known);
            local.recent = {};
        }
    }
    if (const void* address = std::exchange(local.polled, nullptr)) {
        local.thread->routine = "a volatile load";
        if (const Bytes word = detector.here({address, local.polled_size}); word.owner != Bytes::is_private) {
            local.thread->looked(word);
        } else {
            const std::lock_guard lock(detector.objects_lock);
            if (const VectorClock* object = detector.object(address, false)) local.thread->acquire(*object);
        }
    }
    local.thread->routine = routine;
    if (detector.job_.has_ended() && !detector.job_.has_told_of_end.exchange(true)) [[unlikely]]
        warn("the check for races has ended, since the job has too many threads and contexts. Run it with fewer.");
}

VectorClock* Detector::object(const void* address, bool adds) {
    if (const auto found = objects_.find(address); found != objects_.end()) return &found->second;
    if (objects_.size() == most_objects)
        return &further_objects_[std::bit_cast<std::uintptr_t>(address) / 8 % further_objects_.size()];
    return adds ? &objects_[address] : nullptr;
}

Bytes Detector::here(const Region& region) const {
    const auto in = [&](int owner, std::size_t segment, Extent extent) {
        return Bytes{owner, Location::at(segment, extent.offset_of(region.start)).bits, region.size, region.count,
                     region.stride};
    };
    for (const Segment segment : {heap_segment, data_segment})
        if (routes_.segments[segment].holds(region.start, 1)) return in(routes_.me, segment, routes_.segments[segment]);
    if (this == live) {
        if (const ExtraHeap* heap = extra_heap_of(region.start)) return in(routes_.me, heap->segment, heap->memory);
        for (int pe = 0; has_lent_pointers_ && pe < static_cast<int>(routes_.pes); ++pe)
            for (const Segment segment : {heap_segment, data_segment})
                if (const Extent theirs{routes_.bases[segment][pe], routes_.segments[segment].size};
                    theirs.base && theirs.holds(region.start, 1))
                    return in(pe, segment, theirs);
    }
    return in(Bytes::is_private, 0, {});
}

void Detector::lends_pointers() {
    if (has_lent_pointers_) return;
    const Event event;
    const std::lock_guard lock(process_.buffers.lock);
    has_lent_pointers_ = true;
    watch_others();
}

void Detector::watch_others() {
    if (!instrumentation.watched || is_stopped_) return;
    std::uintptr_t start = process_.buffers.start;
    std::uintptr_t end = process_.buffers.end;
    for (unsigned pe = 0; has_lent_pointers_ && pe < routes_.pes; ++pe)
        for (const Segment segment : {heap_segment, data_segment})
            if (const auto base = std::bit_cast<std::uintptr_t>(routes_.bases[segment][pe]);
                base != 0 && pe != static_cast<unsigned>(routes_.me)) {
                start = end == 0 ? base : std::min(start, base);
                end = std::max(end, base + routes_.segments[segment].size);
            }
    set_range(instrumentation.watched->others, start, end);
}

}  // namespace races

std::size_t race_file_size(int pes) { return round_up(races::JobState::size_for(pes), page_size()); }
std::shared_ptr<Observer> start_race_detector(const Descriptor& file) { return races::Detector::start(file); }

}  // namespace railshmem

// The program's own loads, stores and threads, as the detector sees them.
#include "base/settings.hpp"
#include "races/detector.hpp"

// The linker sets them around the code of the library.
extern "C" [[gnu::visibility("hidden")]] const char __ehdr_start, __etext;

namespace railshmem::races {
namespace {

using Local = Detector::Local;
using Event = Detector::Event;

Local* observed_thread() { return is_unobserved ? nullptr : Detector::local(); }

std::uint32_t site_at(Local& local, const void* caller, const char* what) {
    auto& [known, site] = local.sites[std::bit_cast<std::uintptr_t>(caller) % local.sites.size()];
    if (std::exchange(known, caller) != caller) site = local.detector->site(what, Stack::called_from(caller));
    return site;
}

[[gnu::noinline]] void check_access(Local& local, const void* address, std::size_t size, bool writes,
                                    const void* caller) {
    const Event event(local, nullptr);
    const Bytes bytes = local.detector->here({address, size});
    const std::uint32_t site = site_at(local, caller, writes ? "a store" : "a load");
    writes ? event->store(site, bytes) : event->touch({site}, bytes, Kind::read);
    const auto at = std::bit_cast<std::uintptr_t>(address);
    if (bytes.owner == Bytes::is_private || at % 64 + size > 64) return;
    Local::Recent& recent = local.recent[at / 64 % local.recent.size()];
    if (recent.line != at / 64 || recent.time != event->now()) recent = {at / 64, event->now(), {}};
    const std::uint64_t mask = mask_in_line(at, size);
    recent.masks[0] |= mask;
    if (writes) recent.masks[1] |= mask;
}

void on_access(const void* address, std::size_t size, bool writes, const void* caller) {
    Local* local = observed_thread();
    if (!local || size == 0) return;
    const auto at = std::bit_cast<std::uintptr_t>(address);
    const Local::Recent& recent = local->recent[at / 64 % local->recent.size()];
    const bool is_checked = recent.line == at / 64 && recent.time == local->thread->now() && at % 64 + size <= 64 &&
                            (mask_in_line(at, size) & ~recent.masks[writes]) == 0;
    if (!is_checked || local->polled) check_access(*local, address, size, writes, caller);
}

void on_range_access(const void* address, std::size_t size, bool writes, const char* function) {
    Local* local = observed_thread();
    if (!local) return;
    const Event event(*local, function);
    const Bytes bytes = local->detector->here({address, size});
    const std::uint32_t site = local->detector->site(function, Stack::here());
    writes ? event->store(site, bytes) : event->touch({site}, bytes, Kind::read);
}

// A volatile variable is taken for a flag.
void on_volatile_access(const void* address, std::size_t size, bool writes, const void* caller) {
    Local* local = observed_thread();
    if (!local) return;
    if (!writes) {
        if (local->polled && local->polled != address) Event{*local, nullptr};
        local->polled = address;
        local->polled_size = size;
        return;
    }
    Detector& detector = *local->detector;
    const Event event(*local, nullptr);
    const Bytes word = detector.here({address, size});
    event->store_flag(site_at(*local, caller, "a store"), word);
    if (word.owner != Bytes::is_private) return;
    const std::lock_guard lock(detector.objects_lock);
    event->release(*detector.object(address, true));
}

// Each counts as sequentially consistent, whatever order it asks for.
void on_atomic(const void* address, std::size_t size, bool writes, const void* caller, FunctionRef<void> act) {
    Local* local = observed_thread();
    if (!local) return act();
    Detector& detector = *local->detector;
    const Event event(*local, "an atomic load");
    if (const Bytes word = detector.here({address, size}); word.owner != Bytes::is_private) {
        if (!writes) return event->look(word, [&] { return act(), true; });
        return event->atomic({site_at(*local, caller, "an atomic of the compiler")},
                             {word, Kind::update, static_cast<std::uint8_t>(compilers_type + size)}, &word, act);
    }
    const std::lock_guard lock(detector.objects_lock);
    act();
    VectorClock* object = detector.object(address, writes);
    if (object) event->acquire(*object);
    if (object && writes) event->release(*object);
}

// The library's own locks order nothing of the program's.
template <bool releases>
void on_order(const void* address, const void* caller) {
    Local* local = caller >= &__ehdr_start && caller < &__etext ? nullptr : observed_thread();
    if (!local) return;
    Detector& detector = *local->detector;
    const Event event(*local, nullptr);
    const std::lock_guard lock(detector.objects_lock);
    if (VectorClock* object = detector.object(address, releases))
        releases ? event->release(*object) : event->acquire(*object);
}

void merge_threads() {
    instrumentation.sees_threads = false;
    if (Local* local = observed_thread()) {
        local->detector->are_threads_merged = true;
        const Event event(*local, nullptr);
    }
}

constexpr Hooks hooks{on_access,      on_volatile_access, on_range_access, on_atomic,
                      on_order<true>, on_order<false>,    merge_threads};

}  // namespace

const Hooks* railshmem_instrument(Watched* watched, bool sees_threads) {
    instrumentation.watched = watched;
    instrumentation.sees_threads = sees_threads;
    is_instrumented = true;
    return &hooks;
}

}  // namespace railshmem::races

#include "profile/recorder.hpp"

#include <algorithm>
#include <chrono>
#include <ctime>
#include <string_view>
#include <utility>

#include "profile/python.hpp"

namespace railshmem::profile {
namespace {

[[gnu::tls_model("initial-exec")]] constinit thread_local ThreadLog* own_log = nullptr;

Kind kind_of(std::string_view routine) {
    const auto has = [&](std::initializer_list<std::string_view> parts) {
        return std::any_of(parts.begin(), parts.end(), [&](auto part) { return routine.find(part) != routine.npos; });
    };
    const bool is_blocking = !routine.ends_with("_nbi");
    if (routine.ends_with("_nb")) return Kind::other;
    if (has({"barrier", "_sync", "req_wait"})) return Kind::barrier;
    if (has({"reduce", "to_all", "scan", "collect", "alltoall", "broadcast", "exchange", "_drain"}))
        return Kind::collective;
    if (has({"mailbox_send"})) return Kind::send;
    if (has({"_wait", "_set_lock"})) return Kind::wait;
    if (has({"quiet"})) return Kind::quiet;
    if (has({"_test", "signal_fetch", "_lock"})) return Kind::other;
    if (has({"fetch", "swap", "_finc", "_fadd"})) return is_blocking ? Kind::blocking_fetch : Kind::update;
    if (has({"put"}) || routine.ends_with("_p")) return Kind::put;
    if (has({"_get"}) || routine.ends_with("_g")) return is_blocking ? Kind::blocking_get : Kind::get;
    return Kind::other;
}

[[gnu::noinline]] ThreadLog& adopt_log() {
    thread_local const struct Lease {
        ~Lease() {
            const std::lock_guard lock(recorder().mutex);
            std::exchange(own_log, nullptr)->is_taken = false;
        }
    } lease;
    return *(own_log = &recorder().take_log());
}

Nanoseconds last_tick() {
    timespec time{};
    clock_gettime(CLOCK_MONOTONIC_COARSE, &time);
    return time.tv_sec * 1'000'000'000 + time.tv_nsec;
}

int in_world(shmem_ctx_t context, int pe) {
    shmem_team_t team = SHMEM_TEAM_INVALID;
    pshmem_ctx_get_team(context, &team);
    return team == SHMEM_TEAM_WORLD ? pe : pshmem_team_translate_pe(team, pe, SHMEM_TEAM_WORLD);
}

[[gnu::noinline]] void note_signal(ThreadLog& log, const void* word, int pe) {
    Recorder& all = recorder();
    const Nanoseconds time = clock_now() - all.started;
    const std::size_t hash =
        (reinterpret_cast<std::uintptr_t>(word) / 8 * 61 + static_cast<std::size_t>(pe)) % log.last_signals.size();
    all.signals.add({time, time - std::exchange(log.last_signals[hash], time), word, nullptr, pe});
}

}  // namespace

Nanoseconds clock_now() {
    return std::chrono::nanoseconds(std::chrono::steady_clock::now().time_since_epoch()).count();
}

Recorder& recorder() {
    static auto* const only = new Recorder;
    return *only;
}

ThreadLog& Recorder::take_log() {
    const std::lock_guard lock(mutex);
    auto free = std::find_if(logs.begin(), logs.end(), [](const auto& log) { return !log->is_taken; });
    if (free == logs.end()) free = logs.insert(free, std::make_unique<ThreadLog>());
    (*free)->number = static_cast<std::uint32_t>(free - logs.begin());
    (*free)->is_taken = true;
    return **free;
}

Site& ThreadLog::find(const void* address, const char* routine, bool is_python_line) {
    for (std::size_t index = reinterpret_cast<std::uintptr_t>(address) * 0x9e3779b97f4a7c15U >> 40;; ++index) {
        Site& site = sites[index % most_sites];
        const char* known = site.routine.load(std::memory_order_relaxed);
        if (known && known == routine && site.address == address) [[likely]]
            return site;
        if (known) continue;
        if (used_sites == most_sites / 4 * 3) {
            sites.back().routine = "other routines";
            return sites.back();
        }
        ++used_sites;
        site.address = address;
        site.is_python_line = is_python_line && address;
        site.is_from_python = !is_python_line && is_called_by_python(address);
        site.kind = kind_of(routine);
        site.routine = routine;
        return site;
    }
}

void Call::add_traffic(int pe, std::size_t bytes) {
    const Recorder& all = recorder();
    if (pe < 0 || pe >= all.pes) return;
    Traffic& traffic =
        own_log->traffic[static_cast<std::size_t>(all.pes_per_target == 1 ? pe : pe / all.pes_per_target)];
    traffic.calls.add(1);
    traffic.bytes.add(bytes);
}

Call::Call(const void* address, const char* routine, std::size_t bytes, int pe, shmem_ctx_t context, const void* word) {
    is_in_call = true;
    Recorder& all = recorder();
    if (!all.is_on.load(std::memory_order_relaxed)) return;
    ThreadLog& log = own_log ? *own_log : adopt_log();
    site_ = &log.find(address, routine);
    if (site_->is_from_python) [[unlikely]]
        site_ = &log.find(python_line(), routine, true);
    Site& site = *site_;
    site.calls.add(1);
    site.bytes.add(bytes);
    if (context != SHMEM_CTX_DEFAULT && pe >= 0) pe = in_world(context, pe);
    add_traffic(pe, bytes);
    if (word) [[unlikely]]
        pe >= 0 ? note_signal(log, word, pe) : void(word_ = site.kind == Kind::wait ? word : nullptr);
    log.puts_since_quiet += site.kind == Kind::put;
    if (site.kind == Kind::quiet) site.lone_puts.add(std::exchange(log.puts_since_quiet, 0) == 1);
    if (site.until_timed > 0) {
        --site.until_timed;
        return;
    }
    is_timed_ = true;
    start_ = site.is_coarse ? last_tick() : clock_now();
    log.open_since.set(start_);
    log.open_site.set(site_);
}

// Reading the clock costs more than a put. So of calls that are mostly short, about one in 32 is timed, at uneven
// intervals. Of those that wait for other PEs, a rare one may be most of their time. So the short ones get the ticks
// that fall into them, which is right on average and misses no long wait.
void Call::end() {
    Recorder& all = recorder();
    Site& site = *site_;
    ThreadLog& log = *own_log;
    constexpr Nanoseconds short_call = 2000;
    log.open_site.set(nullptr);
    const auto note_wait = [&](Nanoseconds length) {
        if (word_ && length > 50 * short_call) all.waits.add({clock_now() - all.started, length, word_, site_, 0});
    };
    if (site.is_coarse) {
        if (const Nanoseconds ticks = last_tick() - start_; ticks > 0) {
            site.time.add(ticks);
            note_wait(ticks);
            site.is_coarse = site.time.get() <= short_call * static_cast<Nanoseconds>(site.calls.get());
        }
        return;
    }
    const Nanoseconds length = std::max<Nanoseconds>(clock_now() - start_ - all.clock_cost, 0);
    // A long one among short ones has probably lost its core, which says nothing of the calls that were not timed.
    const Nanoseconds usual = site.time.get() / static_cast<Nanoseconds>(site.calls.get());
    site.time.add(length + (site.weight - 1) * std::min(length, 64 * usual + 1000));
    note_wait(length);
    if (all.timeline.is_on())
        return all.timeline.add(
            {start_ - all.started, length, static_cast<std::uint32_t>(&site - log.sites.data()), log.number});
    const bool waits = site.kind == Kind::barrier || site.kind == Kind::collective || site.kind == Kind::wait ||
                       site.kind == Kind::send;
    const bool is_short = site.calls.get() >= (waits ? 16384 : 256) && std::max(usual, length) <= short_call;
    log.random = log.random * 1664525 + 1013904223;
    site.is_coarse = is_short && waits;
    site.until_timed = is_short && !waits ? static_cast<std::uint8_t>(log.random >> 26) : 0;
    site.weight = site.until_timed + 1;
}

}  // namespace railshmem::profile

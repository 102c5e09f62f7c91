#include "base/clock.hpp"

#include <sched.h>
#include <sys/eventfd.h>

#include <ctime>

#include "base/error.hpp"

namespace railshmem {
namespace {

[[gnu::tls_model("initial-exec")]] constinit thread_local bool another_ran = false;

timespec to_timespec(Seconds length) {
    const auto whole = static_cast<time_t>(length);
    return {whole, static_cast<long>((length - static_cast<Seconds>(whole)) * 1e9)};
}

}  // namespace

Seconds now() {
    timespec time{};
    clock_gettime(CLOCK_MONOTONIC, &time);
    return static_cast<Seconds>(time.tv_sec) + 1e-9 * static_cast<Seconds>(time.tv_nsec);
}

void relax_cpu() {
#if defined(__x86_64__) || defined(__i386__)
    __builtin_ia32_pause();
#elif defined(__aarch64__)
    asm volatile("yield");
#endif
}

void yield_cpu() {
    const Seconds before = now();
    sched_yield();
    another_ran = now() - before > 5e-6;
}

bool shares_core() { return another_ran; }

void sleep_for(Seconds length) {
    const timespec time = to_timespec(length);
    nanosleep(&time, nullptr);
}

bool sleep_on(std::span<pollfd> descriptors, Seconds limit) {
    if (limit <= 0) return poll(descriptors.data(), descriptors.size(), 0) > 0;
    const timespec time = to_timespec(limit);
    return ppoll(descriptors.data(), descriptors.size(), &time, nullptr) > 0;
}

ThreadName this_thread() { return &another_ran; }

Alarm::Alarm() : event_(eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK)) {
    if (event_.get() < 0) throw Error("cannot create an event descriptor: ", system_error_text());
}

void Alarm::ring() const { eventfd_write(event_.get(), 1); }

void Alarm::clear() const {
    eventfd_t rings = 0;
    eventfd_read(event_.get(), &rings);
}

int Alarm::descriptor() const { return event_.get(); }

}  // namespace railshmem

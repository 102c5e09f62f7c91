// The order among POSIX and C11 threads, on which C++'s rest too.
#include <cxxabi.h>
#include <pthread.h>
#include <semaphore.h>
#include <threads.h>

#include <atomic>
#include <bit>
#include <cerrno>
#include <map>

#include "races/instrumentation/library.hpp"

namespace railshmem::races {
namespace {

// If the program was not linked with this library itself, its calls go straight to the C library.
[[gnu::constructor]] void introduce() {
    Dl_info first{};
    Dl_info ours{};
    dladdr(dlsym(RTLD_DEFAULT, "pthread_create"), &first);
    dladdr(&watched, &ours);
    library = railshmem_instrument(&watched, first.dli_fbase == ours.dli_fbase);
}

template <class Result>
struct Start {
    Result (*function)(void*);
    void* argument;

    static Start* make(Result (*function)(void*), void* argument, const void* caller) {
        auto* start = new Start{function, argument};
        release(start, caller);
        return start;
    }
    static Result run(void* start) {
        acquire(start);
        const Start own = *static_cast<Start*>(start);
        delete static_cast<Start*>(start);
        return own.function(own.argument);
    }
};

// A thread may reach a barrier's next round before another has left this one, so even and odd rounds are two objects.
class Barriers {
public:
    void set_count(const pthread_barrier_t* barrier, unsigned count) {
        locked([&] { known_[barrier] = {count, 0}; });
    }
    const void* arrive(const pthread_barrier_t* barrier) {
        std::size_t round = 0;
        locked([&] {
            if (auto& [count, arrivals] = known_[barrier]; count != 0) round = arrivals++ / count;
        });
        return reinterpret_cast<const char*>(barrier) + round % 2;
    }

private:
    void locked(FunctionRef<void> act) {
        while (is_locked_.test_and_set()) sched_yield();
        act();
        is_locked_.clear();
    }

    std::atomic_flag is_locked_;
    std::map<const void*, std::pair<unsigned, std::size_t>> known_;
};
[[gnu::init_priority(101)]] Barriers barriers;

thread_local void (*once_function)() = nullptr;
thread_local const void* once_object = nullptr;

void run_once() {
    const void* object = once_object;
    once_function();
    release(object);
}

}  // namespace
}  // namespace railshmem::races

using namespace railshmem::races;

// NOLINTBEGIN(bugprone-macro-parentheses,readability-inconsistent-declaration-parameter-name)
// All of these return 0 if they have taken `object`.
#define TAKES(name, parameters, arguments, ...)                           \
    EXPORTED int name parameters __VA_ARGS__ {                            \
        const int result = NEXT(name) arguments;                          \
        if (result == 0 || result == EOWNERDEAD) acquire(object, CALLER); \
        return result;                                                    \
    }
#define GIVES(name, Object, ...) \
    EXPORTED int name(Object* object) __VA_ARGS__ { return release(object, CALLER), NEXT(name)(object); }
#define WAITS(name, parameters, arguments)       \
    EXPORTED int name parameters {               \
        release(object, CALLER);                 \
        const int result = NEXT(name) arguments; \
        acquire(object, CALLER);                 \
        return result;                           \
    }
#define JOINS(name, parameters, arguments, ...)                               \
    EXPORTED int name parameters __VA_ARGS__ {                                \
        const int result = NEXT(name) arguments;                              \
        if (result == 0) acquire(std::bit_cast<const void*>(thread), CALLER); \
        return result;                                                        \
    }
#define LOCKS(prefix, kind, Object)                                                             \
    TAKES(prefix##kind, (Object * object), (object), noexcept)                                  \
    TAKES(prefix##try##kind, (Object * object), (object), noexcept)                             \
    TAKES(prefix##timed##kind, (Object * object, const timespec* end), (object, end), noexcept) \
    TAKES(prefix##clock##kind, (Object * object, clockid_t clock, const timespec* end), (object, clock, end), noexcept)

// clang-format off
LOCKS(pthread_mutex_, lock, pthread_mutex_t)
LOCKS(pthread_rwlock_, rdlock, pthread_rwlock_t)
LOCKS(pthread_rwlock_, wrlock, pthread_rwlock_t)
TAKES(pthread_spin_lock, (pthread_spinlock_t* object), (object), noexcept)
TAKES(pthread_spin_trylock, (pthread_spinlock_t* object), (object), noexcept)
TAKES(sem_wait, (sem_t* object), (object))
TAKES(sem_trywait, (sem_t* object), (object), noexcept)
TAKES(sem_timedwait, (sem_t* object, const timespec* end), (object, end))
TAKES(sem_clockwait, (sem_t* object, clockid_t clock, const timespec* end), (object, clock, end))
TAKES(mtx_lock, (mtx_t* object), (object))
TAKES(mtx_trylock, (mtx_t* object), (object))
TAKES(mtx_timedlock, (mtx_t* object, const timespec* end), (object, end))
GIVES(pthread_mutex_unlock, pthread_mutex_t, noexcept)
GIVES(pthread_rwlock_unlock, pthread_rwlock_t, noexcept)
GIVES(pthread_spin_unlock, pthread_spinlock_t, noexcept)
GIVES(sem_post, sem_t, noexcept)
GIVES(mtx_unlock, mtx_t)
WAITS(pthread_cond_wait, (pthread_cond_t* condition, pthread_mutex_t* object), (condition, object))
WAITS(pthread_cond_timedwait, (pthread_cond_t* condition, pthread_mutex_t* object, const timespec* end), (condition, object, end))
WAITS(pthread_cond_clockwait, (pthread_cond_t* condition, pthread_mutex_t* object, clockid_t clock, const timespec* end), (condition, object, clock, end))
WAITS(cnd_wait, (cnd_t* condition, mtx_t* object), (condition, object))
WAITS(cnd_timedwait, (cnd_t* condition, mtx_t* object, const timespec* end), (condition, object, end))
JOINS(pthread_join, (pthread_t thread, void** value), (thread, value))
JOINS(pthread_tryjoin_np, (pthread_t thread, void** value), (thread, value), noexcept)
JOINS(pthread_timedjoin_np, (pthread_t thread, void** value, const timespec* end), (thread, value, end))
JOINS(thrd_join, (thrd_t thread, int* value), (thread, value))
// clang-format on

EXPORTED int pthread_create(pthread_t* thread, const pthread_attr_t* attributes, void* (*function)(void*),
                            void* argument) noexcept {
    auto* start = Start<void*>::make(function, argument, CALLER);
    const int result = NEXT(pthread_create)(thread, attributes, Start<void*>::run, start);
    if (result != 0) delete start;
    return result;
}

EXPORTED int thrd_create(thrd_t* thread, thrd_start_t function, void* argument) {
    auto* start = Start<int>::make(function, argument, CALLER);
    const int result = NEXT(thrd_create)(thread, Start<int>::run, start);
    if (result != thrd_success) delete start;
    return result;
}

EXPORTED int pthread_barrier_init(pthread_barrier_t* barrier, const pthread_barrierattr_t* attributes,
                                  unsigned count) noexcept {
    return barriers.set_count(barrier, count), NEXT(pthread_barrier_init)(barrier, attributes, count);
}

EXPORTED int pthread_barrier_wait(pthread_barrier_t* barrier) noexcept {
    const void* round = barriers.arrive(barrier);
    release(round);
    const int result = NEXT(pthread_barrier_wait)(barrier);
    return acquire(round), result;
}

EXPORTED int pthread_once(pthread_once_t* once, void (*function)()) {
    once_function = function, once_object = once;
    const int result = NEXT(pthread_once)(once, run_once);
    return acquire(once, CALLER), result;
}

EXPORTED void call_once(once_flag* once, void (*function)()) {
    once_function = function, once_object = once;
    NEXT(call_once)(once, run_once);
    acquire(once, CALLER);
}

// A static variable of a function is first tested with an atomic load, so its guard is released by an atomic too.
using __cxxabiv1::__cxa_guard_acquire, __cxxabiv1::__cxa_guard_release, __cxxabiv1::__guard;
namespace __cxxabiv1 {

EXPORTED int __cxa_guard_acquire(__guard* guard) {
    const int result = NEXT(__cxa_guard_acquire)(guard);
    if (library) library->atomic(guard, 1, false, CALLER, [] {});
    return result;
}

EXPORTED void __cxa_guard_release(__guard* guard) noexcept {
    if (library) library->atomic(guard, 1, true, CALLER, [] {});
    NEXT(__cxa_guard_release)(guard);
}

}  // namespace __cxxabiv1
// NOLINTEND(bugprone-macro-parentheses,readability-inconsistent-declaration-parameter-name)

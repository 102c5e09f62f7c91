#include "profile/sigterm.hpp"

#include <dlfcn.h>
#include <poll.h>
#include <semaphore.h>
#include <shmemx.h>
#include <unistd.h>

#include <csignal>

#include "profile/recorder.hpp"

namespace railshmem::profile {
namespace {

using Action = struct sigaction;

// In case the profile needs a lock that the interrupted code holds.
constexpr int most_hundredths = 2000;

constinit Action programs_action{};
constinit std::atomic<pid_t> catching_process = 0;
constinit sem_t has_signal{};
constinit std::atomic<unsigned> collections = 0;
constinit std::atomic<bool> owes_signal = false;
constinit std::atomic<bool> is_signal_ours = false;

template <class Function>
Function* next_definition(const char* name) {
    return reinterpret_cast<Function*>(dlsym(RTLD_NEXT, name));
}

int set_action(int number, const Action* action, Action* before) {
    static auto* const next = next_definition<int(int, const Action*, Action*)>("sigaction");
    return next(number, action, before);
}

void on_sigterm(int number, siginfo_t* details, void* context);

void adopt(const Action& action) {
    Action ours = programs_action = action;
    if (action.sa_handler != SIG_IGN) {
        ours.sa_sigaction = on_sigterm;
        ours.sa_flags = static_cast<int>((action.sa_flags & ~SA_RESETHAND) | SA_SIGINFO) |
                        (action.sa_handler == SIG_DFL ? SA_RESTART : 0);
    }
    set_action(SIGTERM, &ours, nullptr);
}

// A thread that is in the library may hold what the collection needs, so it goes on, and gets the signal again later.
// Any other is held, or it would see a sleep or a read end for no reason.
void on_sigterm(int number, siginfo_t* details, void* context) {
    if (getpid() == catching_process && !is_signal_ours.exchange(false)) {
        const int error = errno;
        const unsigned before = collections;
        if (is_in_call) owes_signal = true;
        sem_post(&has_signal);
        for (int left = most_hundredths; !is_in_call && left > 0 && collections == before; --left) poll(nullptr, 0, 10);
        errno = error;
        if (is_in_call) return;
    }
    const Action action = programs_action;
    if (action.sa_handler == SIG_DFL) return set_action(number, &action, nullptr), void(raise(number));
    if (action.sa_flags & SA_RESETHAND) adopt({});
    if (action.sa_handler != SIG_IGN)
        action.sa_flags& SA_SIGINFO ? action.sa_sigaction(number, details, context) : action.sa_handler(number);
}

sighandler_t set_handler(const char* name, int flags, int number, sighandler_t handler) {
    if (number != SIGTERM || catching_process == 0)
        return next_definition<sighandler_t(int, sighandler_t)>(name)(number, handler);
    Action action{};
    action.sa_handler = handler;
    action.sa_flags = flags;
    const sighandler_t before = programs_action.sa_handler;
    adopt(action);
    return before;
}

}  // namespace

void catch_sigterm() {
    sem_init(&has_signal, 0, 0);
    Action present{};
    set_action(SIGTERM, nullptr, &present);
    catching_process = getpid();
    adopt(present);
}

void serve_sigterm() {
    timespec limit{};
    clock_gettime(CLOCK_REALTIME, &limit);
    limit.tv_nsec += 100'000'000;
    limit = {limit.tv_sec + limit.tv_nsec / 1'000'000'000, limit.tv_nsec % 1'000'000'000};
    if (sem_timedwait(&has_signal, &limit) != 0) return;
    shmemx_collect();
    ++collections;
    if (!owes_signal.exchange(false)) return;
    is_signal_ours = true;
    kill(getpid(), SIGTERM);
}

}  // namespace railshmem::profile

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name, bugprone-reserved-identifier)
extern "C" [[gnu::visibility("default")]] int sigaction(int number, const struct sigaction* action,
                                                        struct sigaction* before) noexcept {
    using namespace railshmem::profile;
    if (number != SIGTERM || catching_process == 0) return set_action(number, action, before);
    const Action old = programs_action;
    if (action) adopt(*action);
    if (before) *before = old;
    return 0;
}

extern "C" [[gnu::visibility("default")]] sighandler_t signal(int number, sighandler_t handler) noexcept {
    return railshmem::profile::set_handler("signal", SA_RESTART, number, handler);
}

// What `signal` is in strict ISO C.
extern "C" [[gnu::visibility("default")]] sighandler_t __sysv_signal(int number, sighandler_t handler) noexcept {
    return railshmem::profile::set_handler("__sysv_signal", static_cast<int>(SA_RESETHAND | SA_NODEFER), number,
                                           handler);
}
// NOLINTEND(readability-inconsistent-declaration-parameter-name, bugprone-reserved-identifier)

// Debian's libfabric depends on libinfinipath, which takes six signals as it is loaded, whatever the NICs are. A crash
// would then end with status 1 and a *.btr file, and a program that loads us late would lose its own handlers.
//
// That library's constructor runs before ours, and only the loader's relocations come earlier. So an ifunc resolver
// notes the handlers. Sanitizers are not ready then, which is why it is plain C with raw system calls.
#include <dlfcn.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <csignal>
#include <cstring>

namespace railshmem {
namespace {

// NOLINTBEGIN(modernize-avoid-c-arrays)
constexpr std::size_t kernel_mask_size = 8;
constexpr int taken_signals[] = {SIGSEGV, SIGBUS, SIGILL, SIGABRT, SIGINT, SIGTERM};
constinit unsigned long actions_at_load[NSIG][8]{};  // in the kernel's form
// NOLINTEND(modernize-avoid-c-arrays)

void restore_taken_signals() {
    for (const int number : taken_signals) {
        struct sigaction action{};
        Dl_info owner{};
        if (sigaction(number, nullptr, &action) == 0 && dladdr(reinterpret_cast<void*>(action.sa_handler), &owner) &&
            std::strstr(owner.dli_fname, "libinfinipath"))
            syscall(SYS_rt_sigaction, number, actions_at_load[number], nullptr, kernel_mask_size);
    }
}

}  // namespace

extern "C" [[gnu::no_sanitize("address", "thread", "undefined")]] auto railshmem_note_signals() -> void (*)() {
    for (const int number : taken_signals)
        syscall(SYS_rt_sigaction, number, nullptr, actions_at_load[number], kernel_mask_size);
    return restore_taken_signals;
}

[[gnu::ifunc("railshmem_note_signals")]] void restore_signals();

namespace {

[[gnu::constructor(101)]] void give_signals_back() { restore_signals(); }

}  // namespace
}  // namespace railshmem

#include "base/error.hpp"

#include <unistd.h>

#include <atomic>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <system_error>

namespace railshmem {
namespace {

int my_pe = -1;

// A debugger sees even a signal that is ignored.
void stop_in_debugger() {
    sigset_t trap;
    sigemptyset(&trap);
    sigaddset(&trap, SIGTRAP);
    std::signal(SIGTRAP, SIG_IGN);
    pthread_sigmask(SIG_UNBLOCK, &trap, nullptr);
    std::raise(SIGTRAP);
}

}  // namespace

void name_pe(int pe) { my_pe = pe; }

void write_line(const std::string& text) {
    const std::string line = concat("railshmem: ", my_pe < 0 ? "" : concat("PE ", my_pe, ": "), text, '\n');
    [[maybe_unused]] const ssize_t written = write(STDERR_FILENO, line.data(), line.size());
}

void write_line_with_caller(const std::string& text) {
    const std::string caller = Stack::here().caller();
    write_line(caller.empty() ? text : concat(text, " [called ", caller, ']'));
}

void end_job_with(const std::string& message) {
    static std::atomic_flag ending;
    while (ending.test_and_set()) pause();  // The first thread to fail speaks for the PE.
    std::fflush(stdout);
    write_line_with_caller(concat("error: ", current_call.routine ? concat(current_call.routine, ": ") : "", message));
    stop_in_debugger();
    if (errors_dump_core) {
        // The launcher would kill us in the middle of the dump, if it were told first.
        std::signal(SIGABRT, SIG_DFL);
        std::abort();
    }
    if (abort_hook) abort_hook(EXIT_FAILURE);
    _exit(EXIT_FAILURE);
}

std::string system_error_text(int number) {
    const bool out_of_files = number == EMFILE || number == ENFILE;
    return std::generic_category().message(number) + (out_of_files ? " (raise the limit with ulimit -n)" : "");
}

}  // namespace railshmem

// Errors and messages. Set-up throws Error; the data path, which has no caller to tell, ends the job with fail().
#pragma once

#include <atomic>
#include <cerrno>
#include <stdexcept>
#include <string>

#include "base/caller.hpp"
#include "base/text.hpp"

namespace railshmem {

// Its text names the cause and the remedy.
class Error : public std::runtime_error {
public:
    template <class... Parts>
    explicit Error(const char* first, const Parts&... rest) : std::runtime_error(concat(first, rest...)) {}
};

// The call that this thread is in, or made last. One variable costs each call one instruction less than two.
struct CurrentCall {
    const char* routine;   // for messages
    std::uint64_t number;  // of operations so far
};
[[gnu::tls_model("initial-exec")]] inline constinit thread_local CurrentCall current_call{};

// Gives messages their PE number.
void name_pe(int pe);

// How fail() ends the other PEs.
inline void (*abort_hook)(int status) = nullptr;

// The error is that other PEs do not answer, so they may not end when they are told to.
inline constinit std::atomic<bool> peers_are_silent = false;

// Writes "railshmem: PE n: text" to standard error in one piece, so that the lines of PEs do not mix.
void write_line(const std::string& text);

// The same, with the place in the program where this thread called the library.
void write_line_with_caller(const std::string& text);

// SHMEM_CORE: an error ends this PE with SIGABRT.
inline constinit bool errors_dump_core = false;

[[noreturn]] void end_job_with(const std::string& message);

template <class... Parts>
void warn(const Parts&... parts) {
    write_line(concat("warning: ", parts...));
}

// Ends the job with one line that names the PE and the current routine. The parts are passed by value, so that the
// caller can keep them in registers.
template <class... Parts>
// NOLINTNEXTLINE(performance-unnecessary-value-param)
[[noreturn, gnu::cold, gnu::noinline]] void fail(Parts... parts) {
    end_job_with(concat(parts...));
}

// For the boundary with C, which no exception may cross.
template <class Action>
auto ending_job_on_error(const Action& action) noexcept {
    try {
        return action();
    } catch (const std::bad_alloc&) {
        fail("out of memory. Lower SHMEM_SYMMETRIC_SIZE, or raise ulimit -v.");
    } catch (const std::exception& error) {
        fail(error.what());
    }
}

std::string system_error_text(int number = errno);

}  // namespace railshmem

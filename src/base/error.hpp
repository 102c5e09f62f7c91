// Errors and messages. Set-up throws Error; the data path, which has no caller to tell, ends the job with fail().
#pragma once

#include <stdexcept>
#include <string>

#include "base/text.hpp"

namespace railshmem {

// Its text names the cause and the remedy.
class Error : public std::runtime_error {
public:
    template <class... Parts>
    explicit Error(const char* first, const Parts&... rest) : std::runtime_error(concat(first, rest...)) {}
};

// The API routine that this thread is in, for messages. Same-host fast paths do not set it.
[[gnu::tls_model("initial-exec")]] inline constinit thread_local const char* current_routine = nullptr;

// Gives messages their PE number, and fail() its way to end the other PEs.
void join_job(int pe, void (*abort_job)(int status));

// Writes "railshmem: PE n: text" to standard error in one piece, so that the lines of PEs do not mix.
void write_line(const std::string& text);

[[noreturn]] void end_job_with(const std::string& message);

template <class... Parts>
void warn(const Parts&... parts) {
    write_line(concat("warning: ", parts...));
}

// Ends the job with one line that names the PE and the current routine.
template <class... Parts>
[[noreturn, gnu::cold, gnu::noinline]] void fail(Parts... parts) {
    end_job_with(concat(parts...));
}

// The text for the current errno.
std::string system_error_text();

}  // namespace railshmem

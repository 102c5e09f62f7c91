// How the C routines are defined. Each is a pshmem_ function with a weak shmem_ alias, which a profiler may replace.
#pragma once

#include <pshmem.h>
#include <shmemx.h>

#include "base/activity.hpp"
#include "base/error.hpp"
#include "comm/context.hpp"

// NOLINTBEGIN(bugprone-macro-parentheses): the arguments are names and types.

// Opens the definition of a routine, such as ROUTINE(void, shmem_free, (void* block)) { ... }.
#define ROUTINE(Result, name, parameters)                                                               \
    extern "C" [[gnu::visibility("default"), gnu::weak, gnu::alias("p" #name)]] Result name parameters; \
    extern "C" [[gnu::visibility("default")]] Result p##name parameters

// Names the routine for messages. The second also counts it as an operation, which fences, quiets and queries are not.
#define NAME_ROUTINE() (railshmem::current_call.routine = &__func__[1])
#define ENTER() (++railshmem::current_call.number, NAME_ROUTINE())

#define PARAMETERS(...) RAILSHMEM_COUNTED(RAILSHMEM_PARAMETERS_, __VA_ARGS__)(__VA_ARGS__)
#define ARGUMENTS(...) RAILSHMEM_COUNTED(RAILSHMEM_ARGUMENTS_, __VA_ARGS__)

// For the families of railshmem/families.h: shmem_int_put_nbi forwards to do_put_nbi, and so on.
#define FORWARD(prefix, head, operation, Result, ...)                     \
    ROUTINE(Result, prefix##head##operation, (PARAMETERS(__VA_ARGS__))) { \
        ENTER();                                                          \
        return do##operation(ARGUMENTS(__VA_ARGS__));                     \
    }
#define FORWARD_ON_DEFAULT_CONTEXT(prefix, head, operation, Result, ...)          \
    ROUTINE(Result, prefix##head##operation, (PARAMETERS(__VA_ARGS__))) {         \
        ENTER();                                                                  \
        return do##operation(railshmem::default_context, ARGUMENTS(__VA_ARGS__)); \
    }
#define FORWARD_WITH_CONTEXT(prefix, head, operation, Result, ...)                                  \
    FORWARD_ON_DEFAULT_CONTEXT(prefix, head, operation, Result, __VA_ARGS__)                        \
    ROUTINE(Result, prefix##_ctx##head##operation, (shmem_ctx_t handle, PARAMETERS(__VA_ARGS__))) { \
        ENTER();                                                                                    \
        return do##operation(railshmem::context_of(handle), ARGUMENTS(__VA_ARGS__));                \
    }

// NOLINTEND(bugprone-macro-parentheses)

namespace railshmem {

[[gnu::tls_model("initial-exec")]] inline constinit thread_local bool is_in_handler = false;

// For a routine that waits for other PEs' programs, which may be waiting for this one to handle more.
inline void refuse_in_handler() {
    if (is_in_handler) [[unlikely]]
        fail(
            "a mailbox's handler may not call this, since it waits for other PEs. A handler may send, put, get, test "
            "and use atomics.");
}

[[gnu::always_inline]] inline Context& context_of(shmem_ctx_t handle) {
    if (handle == SHMEM_CTX_DEFAULT) return default_context;
    if (handle == SHMEM_CTX_INVALID) [[unlikely]]
        fail("the context is SHMEM_CTX_INVALID. Check the result of the call that was to create it.");
    return *reinterpret_cast<Context*>(handle);
}

}  // namespace railshmem

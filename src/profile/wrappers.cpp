// The routines that may take time, each of which records its call and makes it under its profiling name.
#include <pshmem.h>
#include <shmemx.h>

#include "profile/recorder.hpp"

using railshmem::profile::Call;

namespace {

// What a call moves. Each function takes the size of an element, and then the call's arguments.
struct Work {
    std::size_t bytes = 0;
    int pe = -1;
    const void* word = nullptr;
};

// clang-format off
// NOLINTBEGIN(readability-named-parameter)
Work transfer(size_t width, const void*, const void*, size_t count, int pe) { return {width * count, pe}; }
Work transfer(size_t width, const void*, const void*, size_t count, uint64_t* signal, uint64_t, int, int pe) { return {width * count, pe, signal}; }
Work transfer(size_t width, const void*, const void*, ptrdiff_t, ptrdiff_t, size_t count, int pe) { return {width * count, pe}; }
Work transfer(size_t width, const void*, const void*, ptrdiff_t, ptrdiff_t, size_t block, size_t count, int pe) { return {width * block * count, pe}; }

Work on_team(size_t width, shmem_team_t, const void*, const void*, size_t count, int = 0) { return {width * count}; }
Work on_team(size_t width, shmem_team_t, const void*, const void*, ptrdiff_t, ptrdiff_t, size_t count) { return {width * count}; }

Work on_set(size_t width, const void*, const void*, size_t count, int, int, int, long*) { return {width * count}; }
Work on_set(size_t width, const void*, const void*, size_t count, int, int, int, int, long*) { return {width * count}; }
Work on_set(size_t width, const void*, const void*, ptrdiff_t, ptrdiff_t, size_t count, int, int, int, long*) { return {width * count}; }
Work on_set(size_t width, const void*, const void*, int count, int, int, int, const void*, long*) { return {width * static_cast<size_t>(count)}; }

Work watched(uint64_t* word, int, uint64_t) { return {0, -1, word}; }
Work watched(auto...) { return {}; }
// NOLINTEND(readability-named-parameter)

}  // namespace

// NOLINTBEGIN(bugprone-macro-parentheses): the arguments are names and types.

#define PARAMETERS(...) RAILSHMEM_COUNTED(RAILSHMEM_PARAMETERS_, __VA_ARGS__)(__VA_ARGS__)
#define ARGUMENTS(...) RAILSHMEM_COUNTED(RAILSHMEM_ARGUMENTS_, __VA_ARGS__)

#define WRAP(Result, name, parameters, arguments, work, context)                     \
    extern "C" [[gnu::visibility("default")]] Result name parameters {                                             \
        const Work moved = work;                                                     \
        const Call call(__builtin_return_address(0), #name, moved.bytes, moved.pe, context, moved.word); \
        return p##name arguments;                                                    \
    }
#define PLAIN(Result, name, ...) WRAP(Result, name, (PARAMETERS(__VA_ARGS__)), (ARGUMENTS(__VA_ARGS__)), Work{}, SHMEM_CTX_DEFAULT)
#define BARE(name) WRAP(void, name, (), (), Work{}, SHMEM_CTX_DEFAULT)

// Families are expanded where `width` is the size of their element. Their first argument says what a call moves.
#define TRANSFER(...) transfer(width, __VA_ARGS__)
#define ON_TEAM(...) on_team(width, __VA_ARGS__)
#define ON_SET(...) on_set(width, __VA_ARGS__)
#define WORD(...) (Work{width, argument1_})
#define SIGNAL(...) (Work{width, argument1_, argument3_})
#define WATCHED(...) watched(__VA_ARGS__)
#define NOTHING(...) Work{}

#define ONE_FORM(prefix, WORK, head, operation, Result, ...) \
    WRAP(Result, prefix##head##operation, (PARAMETERS(__VA_ARGS__)), (ARGUMENTS(__VA_ARGS__)), MEASURE(WORK, ARGUMENTS(__VA_ARGS__)), SHMEM_CTX_DEFAULT)
#define BOTH_FORMS(prefix, WORK, head, operation, Result, ...) \
    ONE_FORM(prefix, WORK, head, operation, Result, __VA_ARGS__) \
    WRAP(Result, prefix##_ctx##head##operation, (shmem_ctx_t context, PARAMETERS(__VA_ARGS__)), (context, ARGUMENTS(__VA_ARGS__)), \
         MEASURE(WORK, ARGUMENTS(__VA_ARGS__)), context)
#define WITHOUT_CONTEXT(...) ONE_FORM(shmem, __VA_ARGS__)
#define WITH_CONTEXT(...) BOTH_FORMS(shmem, __VA_ARGS__)
#define MEASURE(WORK, ...) WORK(__VA_ARGS__)

#define FAMILY_OF(head, tail, T, size, FAMILY, F, WORK) \
    namespace FAMILY##_of##head##tail { [[maybe_unused]] constexpr size_t width = size; FAMILY(F, WORK, head, tail, T) }
#define TYPED(name, T, FAMILY, F, WORK) FAMILY_OF(_##name, , T, sizeof(T), FAMILY, F, WORK)
#define SIZED(bits, FAMILY, F, WORK) FAMILY_OF(, bits, void, (bits) / 8, FAMILY, F, WORK)

FAMILY_OF(, mem, void, 1, RAILSHMEM_CONTIGUOUS, WITH_CONTEXT, TRANSFER)
RAILSHMEM_RMA_TYPES(TYPED, RAILSHMEM_CONTIGUOUS, WITH_CONTEXT, TRANSFER)
RAILSHMEM_RMA_SIZES(SIZED, RAILSHMEM_CONTIGUOUS, WITH_CONTEXT, TRANSFER)
RAILSHMEM_RMA_TYPES(TYPED, RAILSHMEM_STRIDED, WITH_CONTEXT, TRANSFER)
RAILSHMEM_RMA_SIZES(SIZED, RAILSHMEM_STRIDED, WITH_CONTEXT, TRANSFER)
RAILSHMEM_RMA_TYPES(TYPED, RAILSHMEM_BLOCK_STRIDED, WITH_CONTEXT, TRANSFER)
RAILSHMEM_RMA_SIZES(SIZED, RAILSHMEM_BLOCK_STRIDED, WITH_CONTEXT, TRANSFER)
RAILSHMEM_RMA_TYPES(TYPED, RAILSHMEM_ELEMENT, WITH_CONTEXT, WORD)

RAILSHMEM_EXTENDED_AMO_TYPES(TYPED, RAILSHMEM_ATOMIC_ACCESS, WITH_CONTEXT, WORD)
RAILSHMEM_AMO_TYPES(TYPED, RAILSHMEM_ATOMIC_ARITHMETIC, WITH_CONTEXT, WORD)
RAILSHMEM_BITWISE_AMO_TYPES(TYPED, RAILSHMEM_ATOMIC_BITWISE, WITH_CONTEXT, WORD)
RAILSHMEM_EXTENDED_AMO_TYPES(TYPED, RAILSHMEM_OLD_ATOMIC_ACCESS, WITHOUT_CONTEXT, WORD)
RAILSHMEM_AMO_TYPES(TYPED, RAILSHMEM_OLD_ATOMIC_ARITHMETIC, WITHOUT_CONTEXT, WORD)
namespace of_the_untyped_swap {
constexpr std::size_t width = sizeof(long);
WITHOUT_CONTEXT(WORD, , _swap, long, long*, long, int)
}  // namespace of_the_untyped_swap
namespace of_signals {
constexpr size_t width = sizeof(uint64_t);
WITH_CONTEXT(SIGNAL, , _signal_set, void, uint64_t*, uint64_t, int)
WITH_CONTEXT(SIGNAL, , _signal_add, void, uint64_t*, uint64_t, int)
}  // namespace of_signals

RAILSHMEM_WAIT_TYPES(TYPED, RAILSHMEM_WAIT_AND_TEST, WITHOUT_CONTEXT, WATCHED)
RAILSHMEM_ACTIVE_SET_INTEGER_TYPES(TYPED, RAILSHMEM_OLD_WAIT, WITHOUT_CONTEXT, NOTHING)
PLAIN(void, shmem_wait, long*, long)
PLAIN(void, shmem_wait_until, long*, int, long)
WITHOUT_CONTEXT(WATCHED, , _signal_wait_until, uint64_t, uint64_t*, int, uint64_t)
PLAIN(uint64_t, shmem_signal_fetch, const uint64_t*)

FAMILY_OF(, mem, void, 1, RAILSHMEM_DATA_MOVEMENT, WITHOUT_CONTEXT, ON_TEAM)
RAILSHMEM_RMA_TYPES(TYPED, RAILSHMEM_DATA_MOVEMENT, WITHOUT_CONTEXT, ON_TEAM)
RAILSHMEM_BITWISE_REDUCE_TYPES(TYPED, RAILSHMEM_REDUCE_BITWISE, WITHOUT_CONTEXT, ON_TEAM)
RAILSHMEM_RMA_TYPES(TYPED, RAILSHMEM_REDUCE_ORDERED, WITHOUT_CONTEXT, ON_TEAM)
RAILSHMEM_ARITHMETIC_TYPES(TYPED, RAILSHMEM_REDUCE_ARITHMETIC, WITHOUT_CONTEXT, ON_TEAM)
RAILSHMEM_ARITHMETIC_TYPES(TYPED, RAILSHMEM_SCAN, WITHOUT_CONTEXT, ON_TEAM)
RAILSHMEM_ACTIVE_SET_SIZES(SIZED, RAILSHMEM_ACTIVE_SET_DATA_MOVEMENT, WITHOUT_CONTEXT, ON_SET)
RAILSHMEM_ACTIVE_SET_INTEGER_TYPES(TYPED, RAILSHMEM_TO_ALL_BITWISE, WITHOUT_CONTEXT, ON_SET)
RAILSHMEM_ACTIVE_SET_ORDERED_TYPES(TYPED, RAILSHMEM_TO_ALL_ORDERED, WITHOUT_CONTEXT, ON_SET)
RAILSHMEM_ACTIVE_SET_ARITHMETIC_TYPES(TYPED, RAILSHMEM_TO_ALL_ARITHMETIC, WITHOUT_CONTEXT, ON_SET)

#define EXTENSION(...) ONE_FORM(shmemx, __VA_ARGS__)
#define EXTENSION_WITH_CONTEXT(...) BOTH_FORMS(shmemx, __VA_ARGS__)
#define LATER(WORK, head, operation, Result, ...) \
    WRAP(Result, shmemx##head##operation##_nb, (PARAMETERS(__VA_ARGS__), shmemx_req_h* request), (ARGUMENTS(__VA_ARGS__), request), \
         MEASURE(WORK, ARGUMENTS(__VA_ARGS__)), SHMEM_CTX_DEFAULT)
#define BY_USER(team, dest, source, count, size, ...) (Work{(count) * (size)})

namespace of_extensions {
RAILSHMEM_HALF_TYPES(TYPED, RAILSHMEM_REDUCE_HALVES, EXTENSION, ON_TEAM)
RAILSHMEM_FLOAT_TYPES(TYPED, RAILSHMEM_ATOMIC_REAL_SUM, EXTENSION_WITH_CONTEXT, WORD)
RAILSHMEM_EXTENDED_AMO_TYPES(TYPED, RAILSHMEM_ATOMIC_EXTREMES, EXTENSION_WITH_CONTEXT, WORD)
EXTENSION(BY_USER, , _user_reduce, int, shmem_team_t, void*, const void*, size_t, size_t, shmemx_combine_t, void*)
RAILSHMEM_ORDERED_OR_HALF_TYPES(TYPED, RAILSHMEM_REDUCE_SCATTER, EXTENSION, ON_TEAM)
}  // namespace of_extensions
namespace of_requests {
FAMILY_OF(, mem, void, 1, RAILSHMEM_EVEN_MOVEMENT, LATER, ON_TEAM)
RAILSHMEM_RMA_TYPES(TYPED, RAILSHMEM_EVEN_MOVEMENT, LATER, ON_TEAM)
RAILSHMEM_BITWISE_REDUCE_TYPES(TYPED, RAILSHMEM_REDUCE_BITWISE, LATER, ON_TEAM)
RAILSHMEM_RMA_TYPES(TYPED, RAILSHMEM_REDUCE_ORDERED, LATER, ON_TEAM)
RAILSHMEM_ARITHMETIC_TYPES(TYPED, RAILSHMEM_REDUCE_ARITHMETIC, LATER, ON_TEAM)
RAILSHMEM_HALF_TYPES(TYPED, RAILSHMEM_REDUCE_HALVES, LATER, ON_TEAM)
RAILSHMEM_ORDERED_OR_HALF_TYPES(TYPED, RAILSHMEM_REDUCE_SCATTER, LATER, ON_TEAM)
LATER(BY_USER, , _user_reduce, int, shmem_team_t, void*, const void*, size_t, size_t, shmemx_combine_t, void*)
LATER(NOTHING, , _team_sync, int, shmem_team_t)
PLAIN(int, shmemx_req_test, shmemx_req_h*)
PLAIN(int, shmemx_req_wait, shmemx_req_h*)
}  // namespace of_requests

BARE(shmem_barrier_all)
BARE(shmem_sync_all)
BARE(shmem_fence)
BARE(shmem_quiet)
PLAIN(void, shmem_ctx_fence, shmem_ctx_t)
PLAIN(void, shmem_ctx_quiet, shmem_ctx_t)
PLAIN(void, shmem_pe_quiet, const int*, size_t)
PLAIN(void, shmem_ctx_pe_quiet, shmem_ctx_t, const int*, size_t)
PLAIN(int, shmem_team_sync, shmem_team_t)
PLAIN(void, shmem_barrier, int, int, int, long*)
PLAIN(void, shmem_sync, int, int, int, long*)

PLAIN(void*, shmem_malloc, size_t)
PLAIN(void*, shmem_malloc_with_hints, size_t, long)
PLAIN(void*, shmem_calloc, size_t, size_t)
PLAIN(void*, shmem_align, size_t, size_t)
PLAIN(void*, shmem_realloc, void*, size_t)
PLAIN(void, shmem_free, void*)
PLAIN(void*, shmalloc, size_t)
PLAIN(void*, shmemalign, size_t, size_t)
PLAIN(void*, shrealloc, void*, size_t)
PLAIN(void, shfree, void*)

PLAIN(int, shmem_team_split_strided, shmem_team_t, int, int, int, const shmem_team_config_t*, long, shmem_team_t*)
PLAIN(int, shmem_team_split_2d, shmem_team_t, int, const shmem_team_config_t*, long, shmem_team_t*, const shmem_team_config_t*, long, shmem_team_t*)
PLAIN(void, shmem_team_destroy, shmem_team_t)
PLAIN(int, shmem_ctx_create, long, shmem_ctx_t*)
PLAIN(int, shmem_team_create_ctx, shmem_team_t, long, shmem_ctx_t*)
PLAIN(void, shmem_ctx_destroy, shmem_ctx_t)
PLAIN(void, shmem_ctx_session_stop, shmem_ctx_t)
PLAIN(size_t, shmemx_mailbox_poll, shmemx_mailbox_t)
PLAIN(void, shmemx_mailbox_drain, shmemx_mailbox_t)
PLAIN(void, shmemx_mailbox_destroy, shmemx_mailbox_t)

// NOLINTEND(bugprone-macro-parentheses)
// clang-format on

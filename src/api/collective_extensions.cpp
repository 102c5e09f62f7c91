// The extensions among the collectives: non-blocking forms, half precision, the user's reduction and the exchange.
#include "api/team_handles.hpp"
#include "collective/algorithms.hpp"
#include "collective/check.hpp"
#include "collective/halves.hpp"
#include "collective/requests.hpp"
#include "comm/wait.hpp"

using namespace railshmem;

// Its names would otherwise be those of the blocking forms.
namespace extensions {
namespace {

// A call of an _nb routine.
struct Call {
    const void* address;
    shmemx_req_h* request;

    template <class Collective>
    [[nodiscard]] int start(shmem_team_t team, Collective collective) const {
        Group& group = group_of(team);
        if (!request) fail("the request is NULL. Pass the address of a shmemx_req_h, and wait for it.");
        const auto number = ending_job_on_error(
            [&] { return requests->start(group, address, [&group, collective] { collective(group); }); });
        *request = std::bit_cast<shmemx_req_h>(number);
        return 0;
    }
};

template <class Operator, class T>
const Reduction& reduction_for() {
    if constexpr (std::is_same_v<T, shmemx_half_t>)
        return reduction_of_halves<Operator>(HalfFormat::ieee);
    else if constexpr (std::is_same_v<T, shmemx_bfloat16_t>)
        return reduction_of_halves<Operator>(HalfFormat::brain);
    else
        return reduction_by<Operator, T>;
}

[[gnu::noinline]] int start_reduce(Call call, shmem_team_t team, void* dest, const void* source, size_t count,
                                   const Reduction& reduction) {
    return call.start(team, [=, &reduction](Group& group) { reduce(group, dest, source, count, reduction); });
}

template <class Operator>
struct Reducing {
    template <class T>
    int operator()(Call call, shmem_team_t team, T* dest, const T* source, size_t count) const {
        return start_reduce(call, team, dest, source, count, reduction_for<Operator, T>());
    }
    template <class T>
    int operator()(shmem_team_t team, T* dest, const T* source, size_t count) const {
        ending_job_on_error([&] { reduce(group_of(team), dest, source, count, reduction_for<Operator, T>()); });
        return 0;
    }
};
constexpr Reducing<And> do_and_reduce;
constexpr Reducing<Or> do_or_reduce;
constexpr Reducing<Xor> do_xor_reduce;
constexpr Reducing<Max> do_max_reduce;
constexpr Reducing<Min> do_min_reduce;
constexpr Reducing<Sum> do_sum_reduce;
constexpr Reducing<Product> do_prod_reduce;

template <size_t width>
struct Movement {
    [[gnu::noinline]] static int gathering(Call call, shmem_team_t team, void* dest, const void* source, size_t count) {
        return call.start(team, [=](Group& group) { fcollect(group, dest, source, times(count, width)); });
    }
    [[gnu::noinline]] static int dense(Call call, shmem_team_t team, void* dest, const void* source, size_t count) {
        return call.start(team, [=](Group& group) { alltoall(group, dest, source, {width, 1, 1, 1, count}); });
    }
    [[gnu::noinline]] static int from_root(Call call, shmem_team_t team, void* dest, const void* source, size_t count,
                                           int root) {
        return call.start(team, [=](Group& group) { broadcast(group, dest, source, times(count, width), root, true); });
    }
};

int conclude(shmemx_req_h* request, Requests::State (Requests::*ask)(Requests::Number)) {
    if (request && *request == SHMEMX_REQ_INVALID) return 0;
    check_initialized();
    const auto state = request ? (requests->*ask)(std::bit_cast<Requests::Number>(*request)) : Requests::State::unknown;
    if (state == Requests::State::pending) return 1;
    if (state == Requests::State::done) return *request = SHMEMX_REQ_INVALID, 0;
    write_line_with_caller(concat("warning: ", current_routine,
                                  ": this is no request. Pass the address of the handle that an _nb routine set, and "
                                  "not of a copy that has ended."));
    return -1;
}

}  // namespace

#define THIS_CALL (Call{__builtin_return_address(0), request})
// NOLINTBEGIN(bugprone-macro-parentheses): the arguments are names and types.
#define LATER(prefix, head, operation, Result, ...)                                                    \
    ROUTINE(Result, prefix##head##operation##_nb, (PARAMETERS(__VA_ARGS__), shmemx_req_h * request)) { \
        ENTER();                                                                                       \
        return do##operation(THIS_CALL, ARGUMENTS(__VA_ARGS__));                                       \
    }
// NOLINTEND(bugprone-macro-parentheses)
#define MOVEMENT(head, tail, T, width)                                  \
    namespace of##head##tail {                                          \
        constexpr auto do_fcollect##tail = Movement<width>::gathering;  \
        constexpr auto do_alltoall##tail = Movement<width>::dense;      \
        constexpr auto do_broadcast##tail = Movement<width>::from_root; \
        RAILSHMEM_EVEN_MOVEMENT(LATER, shmemx, head, tail, T)           \
    }
#define TYPED_MOVEMENT(name, T, unused) MOVEMENT(_##name, , T, sizeof(T))

RAILSHMEM_RMA_TYPES(TYPED_MOVEMENT, )
MOVEMENT(, mem, void, 1)
RAILSHMEM_BITWISE_REDUCE_TYPES(RAILSHMEM_TYPED, RAILSHMEM_REDUCE_BITWISE, LATER, shmemx)
RAILSHMEM_RMA_TYPES(RAILSHMEM_TYPED, RAILSHMEM_REDUCE_ORDERED, LATER, shmemx)
RAILSHMEM_ARITHMETIC_TYPES(RAILSHMEM_TYPED, RAILSHMEM_REDUCE_ARITHMETIC, LATER, shmemx)
RAILSHMEM_HALF_TYPES(RAILSHMEM_TYPED, RAILSHMEM_REDUCE_HALVES, LATER, shmemx)
RAILSHMEM_HALF_TYPES(RAILSHMEM_TYPED, RAILSHMEM_REDUCE_HALVES, FORWARD, shmemx)

ROUTINE(int, shmemx_team_sync_nb, (shmem_team_t team, shmemx_req_h* request)) {
    ENTER();
    send_own_batches();
    return THIS_CALL.start(team, [](Group& group) { check_call(group), group.sync(); });
}

ROUTINE(int, shmemx_req_test, (shmemx_req_h * request)) { return ENTER(), conclude(request, &Requests::test); }
ROUTINE(int, shmemx_req_wait, (shmemx_req_h * request)) { return ENTER(), conclude(request, &Requests::wait); }

ROUTINE(int, shmemx_user_reduce,
        (shmem_team_t team, void* dest, const void* source, size_t count, size_t width, shmemx_combine_t combine,
         void* argument)) {
    ENTER();
    ending_job_on_error([&] { reduce_in_order(group_of(team), dest, source, count, {width, combine, argument}); });
    return 0;
}

ROUTINE(int, shmemx_user_reduce_nb,
        (shmem_team_t team, void* dest, const void* source, size_t count, size_t width, shmemx_combine_t combine,
         void* argument, shmemx_req_h* request)) {
    ENTER();
    return THIS_CALL.start(
        team, [=](Group& group) { reduce_in_order(group, dest, source, count, {width, combine, argument}); });
}

ROUTINE(int, shmemx_exchange,
        (shmem_team_t team, void* dest, size_t capacity, size_t* received, const void* source, const size_t* counts,
         const size_t* offsets, size_t width)) {
    ENTER();
    const Exchange call{static_cast<std::byte*>(dest),
                        capacity,
                        received,
                        static_cast<const std::byte*>(source),
                        counts,
                        offsets,
                        width};
    return ending_job_on_error([&] { return exchange(group_of(team), call); }) ? 0 : -1;
}

}  // namespace extensions

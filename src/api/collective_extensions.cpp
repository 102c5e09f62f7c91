// The extensions among the collectives: non-blocking forms, half precision, the user's reduction and the exchange.
#include <numeric>

#include "api/collectives.hpp"
#include "comm/wait.hpp"

using namespace railshmem;

namespace {

int conclude(shmemx_req_h* request, Requests::State (Requests::*ask)(Requests::Number)) {
    if (request && *request == SHMEMX_REQ_INVALID) return 0;
    check_initialized();
    const auto state = request ? (requests->*ask)(std::bit_cast<Requests::Number>(*request)) : Requests::State::unknown;
    if (state == Requests::State::pending) return 1;
    if (state != Requests::State::unknown) {
        if (routes.observer) routes.observer->end_request(std::bit_cast<Requests::Number>(*request));
        return *request = SHMEMX_REQ_INVALID, state == Requests::State::done ? 0 : -1;
    }
    write_line_with_caller(concat("warning: ", current_call.routine,
                                  ": this is no request. Pass the address of the handle that an _nb routine set, and "
                                  "not of a copy that has ended."));
    return -1;
}

std::size_t sum_received(const Group& group, const Exchange& call) {
    return std::accumulate(call.received, call.received + group.size(), std::size_t{0});
}

}  // namespace

#define THIS_CALL (Deferred{__builtin_return_address(0), request})
// NOLINTBEGIN(bugprone-macro-parentheses): the arguments are names and types.
#define LATER(prefix, head, operation, Result, ...)                                                    \
    ROUTINE(Result, prefix##head##operation##_nb, (PARAMETERS(__VA_ARGS__), shmemx_req_h * request)) { \
        ENTER();                                                                                       \
        return do##operation(THIS_CALL, ARGUMENTS(__VA_ARGS__));                                       \
    }
// NOLINTEND(bugprone-macro-parentheses)
#define MOVEMENT(head, tail, T, width)                                                     \
    namespace later_of##head##tail {                                                       \
        constexpr auto do_fcollect##tail = Movement<width, Deferred>::gathering<fcollect>; \
        constexpr auto do_alltoall##tail = Movement<width, Deferred>::dense;               \
        constexpr auto do_broadcast##tail = Movement<width, Deferred>::from_root;          \
        RAILSHMEM_EVEN_MOVEMENT(LATER, shmemx, head, tail, T)                              \
    }
#define TYPED_MOVEMENT(name, T, unused) MOVEMENT(_##name, , T, sizeof(T))

RAILSHMEM_RMA_TYPES(TYPED_MOVEMENT, )
MOVEMENT(, mem, void, 1)
RAILSHMEM_BITWISE_REDUCE_TYPES(RAILSHMEM_TYPED, RAILSHMEM_REDUCE_BITWISE, LATER, shmemx)
RAILSHMEM_RMA_TYPES(RAILSHMEM_TYPED, RAILSHMEM_REDUCE_ORDERED, LATER, shmemx)
RAILSHMEM_ARITHMETIC_TYPES(RAILSHMEM_TYPED, RAILSHMEM_REDUCE_ARITHMETIC, LATER, shmemx)
RAILSHMEM_HALF_TYPES(RAILSHMEM_TYPED, RAILSHMEM_REDUCE_HALVES, LATER, shmemx)
RAILSHMEM_HALF_TYPES(RAILSHMEM_TYPED, RAILSHMEM_REDUCE_HALVES, FORWARD, shmemx)
RAILSHMEM_ORDERED_OR_HALF_TYPES(RAILSHMEM_TYPED, RAILSHMEM_REDUCE_SCATTER, FORWARD, shmemx)
RAILSHMEM_ORDERED_OR_HALF_TYPES(RAILSHMEM_TYPED, RAILSHMEM_REDUCE_SCATTER, LATER, shmemx)

ROUTINE(int, shmemx_team_sync_nb, (shmem_team_t team, shmemx_req_h* request)) {
    ENTER();
    send_own_batches();
    return on_team(THIS_CALL, team, &sync_checked, sync_call);
}

ROUTINE(int, shmemx_req_test, (shmemx_req_h * request)) { return ENTER(), conclude(request, &Requests::test); }
ROUTINE(int, shmemx_req_wait, (shmemx_req_h * request)) {
    return ENTER(), refuse_in_handler(), conclude(request, &Requests::wait);
}

ROUTINE(int, shmemx_user_reduce,
        (shmem_team_t team, void* dest, const void* source, size_t count, size_t width, shmemx_combine_t combine,
         void* argument)) {
    ENTER();
    return on_team(
        team, [&](Group& group) { return reduce_in_order(group, dest, source, count, {width, combine, argument}); },
        reduction_call(dest, source, count, width));
}

ROUTINE(int, shmemx_user_reduce_nb,
        (shmem_team_t team, void* dest, const void* source, size_t count, size_t width, shmemx_combine_t combine,
         void* argument, shmemx_req_h* request)) {
    ENTER();
    return on_team(
        THIS_CALL, team,
        [=](Group& group) { return reduce_in_order(group, dest, source, count, {width, combine, argument}); },
        reduction_call(dest, source, count, width));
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
    bool fits = true;
    bool has_begun = false;
    on_team(
        team, [&](Group& group) { return has_begun = true, exchange(group, call, fits); },
        [&](const Group& group) {
            return exchange_call(group, call, has_begun && fits ? sum_received(group, call) : 0);
        });
    return fits ? 0 : -1;
}

ROUTINE(int, shmemx_exchange_nb,
        (shmem_team_t team, void* dest, size_t capacity, size_t* received, const void* source, const size_t* counts,
         const size_t* offsets, size_t width, shmemx_req_h* request)) {
    ENTER();
    const Exchange call{static_cast<std::byte*>(dest),
                        capacity,
                        received,
                        static_cast<const std::byte*>(source),
                        counts,
                        offsets,
                        width};
    Group& group = group_of(team);
    return start_request(
        THIS_CALL, group, [&group, call](bool& fits) { return exchange(group, call, fits); },
        [&] { return exchange_call(group, call, capacity); });
}

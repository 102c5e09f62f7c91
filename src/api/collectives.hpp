// What the blocking and the non-blocking collectives on teams share. A form's leading `Deferred`, if any, selects the
// second.
#pragma once

#include "api/collective_calls.hpp"
#include "api/team_handles.hpp"
#include "collective/algorithms.hpp"
#include "collective/check.hpp"
#include "collective/halves.hpp"
#include "collective/requests.hpp"

namespace railshmem {

// A call of an _nb routine.
struct Deferred {
    const void* address;
    shmemx_req_h* request;
};

// `describe` gives the race detector the CollectiveCall for a group.
template <class Collective, class Describe>
void run_collective(Group& group, const Collective& collective, const Describe& describe) {
    const auto run = [&] { group.run([&] { return collective(group); }); };
    if (!routes.observer) [[likely]]
        return run();
    routes.observer->collective(group.members(), group.slot(), [&] { return describe(group); }, run);
}

// A collective that returns has succeeded.
template <class Collective, class Describe>
int on_team(shmem_team_t team, const Collective& collective, const Describe& describe) {
    Group& group = group_of(team);
    ending_job_on_error([&] { run_collective(group, collective, describe); });
    return 0;
}

[[gnu::noinline]] inline int start_request(Deferred call, Group& group, Requests::Collective collective,
                                           FunctionRef<CollectiveCall> describe) {
    if (!call.request) fail("the request is NULL. Pass the address of a shmemx_req_h, and wait for it.");
    Requests::Number number = 0;
    const auto start = [&] { return number = requests->start(group, call.address, std::move(collective)); };
    ending_job_on_error([&] {
        routes.observer ? routes.observer->start_request(group.members(), group.slot(), describe(), start)
                        : void(start());
    });
    *call.request = std::bit_cast<shmemx_req_h>(number);
    return 0;
}

template <class Collective, class Describe>
int on_team(Deferred call, shmem_team_t team, const Collective& collective, const Describe& describe) {
    Group& group = group_of(team);
    return start_request(
        call, group, [&group, collective](bool& /*succeeds*/) { return collective(group); },
        [&] { return describe(group); });
}

// Under SHMEM_CHECK the comparison is a sync too.
inline Task sync_checked(Group& group) { return checks_collectives ? compare_call(group) : group.meet(); }

template <size_t width, class... When>
struct Movement {
    template <auto gather>
    [[gnu::noinline]] static int gathering(When... when, shmem_team_t team, void* dest, const void* source,
                                           size_t count) {
        return on_team(
            when..., team, [=](Group& group) { return gather(group, dest, source, times(count, width)); },
            gathering_call(dest, source, times(count, width), gather == collect));
    }
    [[gnu::noinline]] static int strided(When... when, shmem_team_t team, void* dest, const void* source, ptrdiff_t to,
                                         ptrdiff_t from, size_t count) {
        return on_team(
            when..., team, [=](Group& group) { return alltoall(group, dest, source, {width, to, from, 1, count}); },
            alltoall_call(dest, source, {width, to, from, 1, count}));
    }
    static int dense(When... when, shmem_team_t team, void* dest, const void* source, size_t count) {
        return strided(when..., team, dest, source, 1, 1, count);
    }
    [[gnu::noinline]] static int from_root(When... when, shmem_team_t team, void* dest, const void* source,
                                           size_t count, int root) {
        return on_team(
            when..., team,
            [=](Group& group) { return broadcast(group, dest, source, times(count, width), root, true); },
            broadcast_call(dest, source, times(count, width), root, true));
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

template <auto algorithm, class... When>
[[gnu::noinline]] int reduce_team(shmem_team_t team, void* dest, const void* source, size_t count,
                                  const Reduction& reduction, When... when) {
    return on_team(
        when..., team, [=, &reduction](Group& group) { return algorithm(group, dest, source, count, reduction); },
        reduction_call(dest, source, count, reduction.element_size, CollectiveCall::Needs::all,
                       algorithm == reduce_scatter));
}

template <class Operator, auto algorithm = reduce>
struct Reducing {
    template <class T>
    int operator()(shmem_team_t team, T* dest, const T* source, size_t count) const {
        return reduce_team<algorithm>(team, dest, source, count, reduction_for<Operator, T>());
    }
    template <class T>
    int operator()(Deferred call, shmem_team_t team, T* dest, const T* source, size_t count) const {
        return reduce_team<algorithm>(team, dest, source, count, reduction_for<Operator, T>(), call);
    }
};
inline constexpr Reducing<And> do_and_reduce;
inline constexpr Reducing<Or> do_or_reduce;
inline constexpr Reducing<Xor> do_xor_reduce;
inline constexpr Reducing<Max> do_max_reduce;
inline constexpr Reducing<Min> do_min_reduce;
inline constexpr Reducing<Sum> do_sum_reduce;
inline constexpr Reducing<Product> do_prod_reduce;
inline constexpr Reducing<Max, reduce_scatter> do_max_reduce_scatter;
inline constexpr Reducing<Min, reduce_scatter> do_min_reduce_scatter;
inline constexpr Reducing<Sum, reduce_scatter> do_sum_reduce_scatter;

}  // namespace railshmem

// The collectives on teams.
#include "api/team_handles.hpp"
#include "collective/algorithms.hpp"
#include "collective/check.hpp"

using namespace railshmem;

namespace {

// A collective that returns has succeeded.
template <class Collective>
int on_team(shmem_team_t team, const Collective& collective) {
    ending_job_on_error([&] { collective(group_of(team)); });
    return 0;
}

void sync_checked(Group& group) {
    check_call(group);
    group.sync();
}

template <size_t width>
struct Movement {
    template <auto gather>
    [[gnu::noinline]] static int gathering(shmem_team_t team, void* dest, const void* source, size_t count) {
        return on_team(team, [&](Group& group) { gather(group, dest, source, times(count, width)); });
    }
    [[gnu::noinline]] static int strided(shmem_team_t team, void* dest, const void* source, ptrdiff_t to,
                                         ptrdiff_t from, size_t count) {
        return on_team(team, [&](Group& group) { alltoall(group, dest, source, {width, to, from, 1, count}); });
    }
    static int dense(shmem_team_t team, void* dest, const void* source, size_t count) {
        return strided(team, dest, source, 1, 1, count);
    }
    [[gnu::noinline]] static int from_root(shmem_team_t team, void* dest, const void* source, size_t count, int root) {
        return on_team(team, [&](Group& group) { broadcast(group, dest, source, times(count, width), root, true); });
    }
};

[[gnu::noinline]] int reduce_team(shmem_team_t team, void* dest, const void* source, size_t count,
                                  const Reduction& reduction) {
    return on_team(team, [&](Group& group) { reduce(group, dest, source, count, reduction); });
}

[[gnu::noinline]] int scan_team(shmem_team_t team, void* dest, const void* source, size_t count, const Reduction& sum,
                                bool inclusive) {
    return on_team(team, [&](Group& group) { scan(group, dest, source, count, sum, inclusive); });
}

template <class Operator>
constexpr auto reducing = []<class T>(shmem_team_t team, T* dest, const T* source, size_t count) {
    return reduce_team(team, dest, source, count, reduction_by<Operator, T>);
};
template <bool inclusive>
constexpr auto scanning = []<class T>(shmem_team_t team, T* dest, const T* source, size_t count) {
    return scan_team(team, dest, source, count, reduction_by<Sum, T>, inclusive);
};

constexpr auto do_and_reduce = reducing<And>;
constexpr auto do_or_reduce = reducing<Or>;
constexpr auto do_xor_reduce = reducing<Xor>;
constexpr auto do_max_reduce = reducing<Max>;
constexpr auto do_min_reduce = reducing<Min>;
constexpr auto do_sum_reduce = reducing<Sum>;
constexpr auto do_prod_reduce = reducing<Product>;
constexpr auto do_sum_inscan = scanning<true>;
constexpr auto do_sum_exscan = scanning<false>;

}  // namespace

ROUTINE(void, shmem_barrier_all, ()) {
    ENTER();
    quiet(default_context);
    sync_checked(group_of(SHMEM_TEAM_WORLD));
}

// Many programs take a sync to send what they have put, so it does, though it does not wait for it.
ROUTINE(void, shmem_sync_all, ()) { ENTER(), send_own_batches(), sync_checked(group_of(SHMEM_TEAM_WORLD)); }
ROUTINE(int, shmem_team_sync, (shmem_team_t team)) { return ENTER(), send_own_batches(), on_team(team, sync_checked); }

#define DATA_MOVEMENT(head, tail, T, width)                                      \
    namespace of##head##tail {                                                   \
        constexpr auto do_collect##tail = Movement<width>::gathering<collect>;   \
        constexpr auto do_fcollect##tail = Movement<width>::gathering<fcollect>; \
        constexpr auto do_alltoall##tail = Movement<width>::dense;               \
        constexpr auto do_alltoalls##tail = Movement<width>::strided;            \
        constexpr auto do_broadcast##tail = Movement<width>::from_root;          \
        RAILSHMEM_DATA_MOVEMENT(FORWARD, shmem, head, tail, T)                   \
    }
#define TYPED_DATA_MOVEMENT(name, T, unused) DATA_MOVEMENT(_##name, , T, sizeof(T))

RAILSHMEM_RMA_TYPES(TYPED_DATA_MOVEMENT, )
DATA_MOVEMENT(, mem, void, 1)
RAILSHMEM_BITWISE_REDUCE_TYPES(RAILSHMEM_TYPED, RAILSHMEM_REDUCE_BITWISE, FORWARD, shmem)
RAILSHMEM_RMA_TYPES(RAILSHMEM_TYPED, RAILSHMEM_REDUCE_ORDERED, FORWARD, shmem)
RAILSHMEM_ARITHMETIC_TYPES(RAILSHMEM_TYPED, RAILSHMEM_REDUCE_ARITHMETIC, FORWARD, shmem)
RAILSHMEM_ARITHMETIC_TYPES(RAILSHMEM_TYPED, RAILSHMEM_SCAN, FORWARD, shmem)

// The collectives on teams.
#include "api/collectives.hpp"

using namespace railshmem;

namespace {

[[gnu::noinline]] int scan_team(shmem_team_t team, void* dest, const void* source, size_t count, const Reduction& sum,
                                bool inclusive) {
    return on_team(
        team, [&](Group& group) { return scan(group, dest, source, count, sum, inclusive); },
        reduction_call(dest, source, count, sum.element_size, CollectiveCall::Needs::earlier));
}

template <bool inclusive>
constexpr auto scanning = []<class T>(shmem_team_t team, T* dest, const T* source, size_t count) {
    return scan_team(team, dest, source, count, reduction_by<Sum, T>, inclusive);
};

constexpr auto do_sum_inscan = scanning<true>;
constexpr auto do_sum_exscan = scanning<false>;

}  // namespace

ROUTINE(void, shmem_barrier_all, ()) {
    ENTER();
    quiet(default_context);
    on_team(SHMEM_TEAM_WORLD, sync_checked, sync_call);
}

// Many programs take a sync to send what they have put, so it does, though it does not wait for it.
ROUTINE(void, shmem_sync_all, ()) { ENTER(), send_own_batches(), on_team(SHMEM_TEAM_WORLD, sync_checked, sync_call); }
ROUTINE(int, shmem_team_sync, (shmem_team_t team)) {
    return ENTER(), send_own_batches(), on_team(team, sync_checked, sync_call);
}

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

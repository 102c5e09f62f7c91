// The deprecated collectives on active sets. They need no pWrk.
#include "api/collectives.hpp"
#include "collective/algorithms.hpp"
#include "collective/check.hpp"
#include "runtime/lifetime.hpp"

using namespace railshmem;

namespace {

template <class Collective, class Describe>
void on_set(const ActiveSet& set, const Collective& collective, const Describe& describe) {
    refuse_in_handler();
    ending_job_on_error(
        [&] { runtime().active_sets().run(set, [&](Group& group) { run_collective(group, collective, describe); }); });
}

void sync_set(const ActiveSet& set) { on_set(set, sync_checked, sync_call); }

template <size_t width>
struct SetMovement {
    template <auto gather>
    static void gathering(void* dest, const void* source, size_t count, int start, int log_stride, int size,
                          long* sync) {
        on_set(
            {start, log_stride, size, sync},
            [&](Group& group) { return gather(group, dest, source, times(count, width)); },
            gathering_call(dest, source, times(count, width), gather == collect));
    }
    static void strided(void* dest, const void* source, ptrdiff_t to, ptrdiff_t from, size_t count, int start,
                        int log_stride, int size, long* sync) {
        on_set(
            {start, log_stride, size, sync},
            [&](Group& group) { return alltoall(group, dest, source, {width, to, from, 1, count}); },
            alltoall_call(dest, source, {width, to, from, 1, count}));
    }
    static void dense(void* dest, const void* source, size_t count, int start, int log_stride, int size, long* sync) {
        strided(dest, source, 1, 1, count, start, log_stride, size, sync);
    }
    static void from_root(void* dest, const void* source, size_t count, int root, int start, int log_stride, int size,
                          long* sync) {
        on_set(
            {start, log_stride, size, sync},
            [&](Group& group) { return broadcast(group, dest, source, times(count, width), root, false); },
            broadcast_call(dest, source, times(count, width), root, false));
    }
};

[[gnu::noinline]] void reduce_set(const ActiveSet& set, void* dest, const void* source, int count,
                                  const Reduction& reduction) {
    if (count < 0) fail("nreduce is ", count, ", but it cannot be negative.");
    on_set(
        set, [&](Group& group) { return reduce(group, dest, source, static_cast<size_t>(count), reduction); },
        reduction_call(dest, source, static_cast<size_t>(count), reduction.element_size));
}

template <class Operator>
constexpr auto reducing_set =
    []<class T>(T* dest, const T* source, int count, int start, int log_stride, int size, T* /*work*/, long* sync) {
        reduce_set({start, log_stride, size, sync}, dest, source, count, reduction_by<Operator, T>);
    };

constexpr auto do_and_to_all = reducing_set<And>;
constexpr auto do_or_to_all = reducing_set<Or>;
constexpr auto do_xor_to_all = reducing_set<Xor>;
constexpr auto do_max_to_all = reducing_set<Max>;
constexpr auto do_min_to_all = reducing_set<Min>;
constexpr auto do_sum_to_all = reducing_set<Sum>;
constexpr auto do_prod_to_all = reducing_set<Product>;

}  // namespace

ROUTINE(void, shmem_barrier, (int start, int log_stride, int size, long* sync)) {
    ENTER();
    quiet(default_context);
    sync_set({start, log_stride, size, sync});
}

ROUTINE(void, shmem_sync, (int start, int log_stride, int size, long* sync)) {
    ENTER();
    send_own_batches();
    sync_set({start, log_stride, size, sync});
}

#define SIZED_DATA_MOVEMENT(bits, unused)                                            \
    constexpr auto do_collect##bits = SetMovement<(bits) / 8>::gathering<collect>;   \
    constexpr auto do_fcollect##bits = SetMovement<(bits) / 8>::gathering<fcollect>; \
    constexpr auto do_alltoall##bits = SetMovement<(bits) / 8>::dense;               \
    constexpr auto do_alltoalls##bits = SetMovement<(bits) / 8>::strided;            \
    constexpr auto do_broadcast##bits = SetMovement<(bits) / 8>::from_root;          \
    RAILSHMEM_ACTIVE_SET_DATA_MOVEMENT(FORWARD, shmem, , bits, void)

RAILSHMEM_ACTIVE_SET_SIZES(SIZED_DATA_MOVEMENT, )
RAILSHMEM_ACTIVE_SET_INTEGER_TYPES(RAILSHMEM_TYPED, RAILSHMEM_TO_ALL_BITWISE, FORWARD, shmem)
RAILSHMEM_ACTIVE_SET_ORDERED_TYPES(RAILSHMEM_TYPED, RAILSHMEM_TO_ALL_ORDERED, FORWARD, shmem)
RAILSHMEM_ACTIVE_SET_ARITHMETIC_TYPES(RAILSHMEM_TYPED, RAILSHMEM_TO_ALL_ARITHMETIC, FORWARD, shmem)

// The order among OpenMP's threads. GCC's runtime has no interface for tools, so its entry points are stood in for.
// LLVM's has one. Tasks run wherever the runtime likes, so a PE that makes one has its threads counted as one.
#include <utility>

#include "races/instrumentation/library.hpp"

namespace railshmem::races {
namespace {

// The addresses of its bytes stand for its objects.
struct ParallelRegion {
    char start, end;
    std::array<char, 2> barriers;  // even and odd
    char ordered;
    void (*function)(void*);
    void* argument;
};

struct Membership {
    ParallelRegion* region;
    unsigned barriers;
};
thread_local Membership member{};

const char unnamed_lock = 0;

void arrive_at_barrier() {
    if (member.region) release(&member.region->barriers.at(member.barriers % 2));
}
void leave_barrier() {
    if (member.region) acquire(&member.region->barriers.at(member.barriers++ % 2));
}

void run_member(void* of) {
    auto* region = static_cast<ParallelRegion*>(of);
    const Membership outer = std::exchange(member, {region, 0});
    acquire(&region->start);
    region->function(region->argument);
    release(&region->end);
    member = outer;
}

template <class... Rest>
void run_region(void (*parallel)(void (*)(void*), void*, Rest...), void (*function)(void*), void* argument,
                Rest... rest) {
    ParallelRegion region{
        .start = 0, .end = 0, .barriers = {}, .ordered = 0, .function = function, .argument = argument};
    release(&region.start);
    parallel(run_member, &region, rest...);
    acquire(&region.end);
}

// The OpenMP standard fixes these numbers and signatures, in its chapter on OMPT.
namespace ompt {

enum Event {
    parallel_begin = 3,
    parallel_end = 4,
    task_create = 5,
    implicit_task = 7,
    mutex_released = 17,
    sync_region = 23,
    mutex_acquired = 27,
    reduction = 31
};
constexpr int at_begin = 1;
constexpr int taskwait = 5, taskgroup = 6;

// A worker is told of its region's end only as the next one starts, so a region's objects must outlast it.
std::array<ParallelRegion, 1024> regions;
unsigned regions_begun = 0;

void on_parallel_begin(void* /*task*/, const void* /*frame*/, ParallelRegion** region) {
    *region = &regions.at(__atomic_fetch_add(&regions_begun, 1, __ATOMIC_RELAXED) % regions.size());
    release(&(*region)->start);
}
void on_parallel_end(ParallelRegion** region) { acquire(&(*region)->end); }

// The task's own word keeps the membership that it interrupts.
void on_implicit_task(int endpoint, ParallelRegion** region, Membership** outer) {
    if (endpoint == at_begin) {
        *outer = new Membership(std::exchange(member, {*region, 0}));
        if (member.region) acquire(&member.region->start);
    } else if (*outer) {
        member = **outer;
        delete std::exchange(*outer, nullptr);
    }
}

// Any barrier may be the region's last.
void on_sync_region(int kind, int endpoint) {
    if (kind == taskwait || kind == taskgroup || !member.region) return;
    endpoint == at_begin ? (release(&member.region->end), arrive_at_barrier()) : leave_barrier();
}
void on_reduction(int /*kind*/, int endpoint) {
    endpoint == at_begin ? acquire(&unnamed_lock) : release(&unnamed_lock);
}
void on_mutex_acquired(int /*kind*/, const void* lock) { acquire(lock); }
void on_mutex_released(int /*kind*/, const void* lock) { release(lock); }
void on_task_create() { library->merge_threads(); }

int initialize(void* (*look_up)(const char*)) {
    const auto set = [setter = reinterpret_cast<int (*)(int, void*)>(look_up("ompt_set_callback"))](
                         Event event, auto* callback) { setter(event, reinterpret_cast<void*>(callback)); };
    set(parallel_begin, on_parallel_begin);
    set(parallel_end, on_parallel_end);
    set(implicit_task, on_implicit_task);
    set(sync_region, on_sync_region);
    set(reduction, on_reduction);
    set(mutex_acquired, on_mutex_acquired);
    set(mutex_released, on_mutex_released);
    set(task_create, on_task_create);
    return 1;
}

struct Tool {
    decltype(&ompt::initialize) initialize = ompt::initialize;
    void (*finalize)() = [] {};
    std::uint64_t data = 0;
} tool;

}  // namespace ompt
}  // namespace
}  // namespace railshmem::races

using namespace railshmem::races;

EXPORTED void* ompt_start_tool(unsigned /*version*/, const char* /*runtime*/) { return &ompt::tool; }

// NOLINTBEGIN(bugprone-macro-parentheses): the arguments are names and types.
#define REGION(name, parameters, ...) \
    EXPORTED void name parameters { run_region(NEXT(name), function, argument, threads, __VA_ARGS__); }
#define REGION_OF(...) (void (*function)(void*), void* argument, unsigned threads, __VA_ARGS__)
#define CHUNKED_LOOP(schedule)                                                                                    \
    REGION(GOMP_parallel_loop_##schedule, REGION_OF(long start, long end, long step, long chunk, unsigned flags), \
           start, end, step, chunk, flags)
#define RUNTIME_LOOP(schedule)                                                                                    \
    REGION(GOMP_parallel_loop_##schedule, REGION_OF(long start, long end, long step, unsigned flags), start, end, \
           step, flags)
#define BARRIER(Result, name)                     \
    EXPORTED Result name() {                      \
        const struct Scope {                      \
            ~Scope() { leave_barrier(); }         \
        } scope;                                  \
        return arrive_at_barrier(), NEXT(name)(); \
    }
#define SECTION(name, object)                                               \
    EXPORTED void name##_start() { NEXT(name##_start)(), acquire(object); } \
    EXPORTED void name##_end() { release(object), NEXT(name##_end)(); }
#define LOCK(kind)                                                                              \
    EXPORTED void omp_set_##kind(void* lock) { NEXT(omp_set_##kind)(lock), acquire(lock); }     \
    EXPORTED void omp_unset_##kind(void* lock) { release(lock), NEXT(omp_unset_##kind)(lock); } \
    EXPORTED int omp_test_##kind(void* lock) {                                                  \
        const int result = NEXT(omp_test_##kind)(lock);                                         \
        return result != 0 ? (acquire(lock), result) : 0;                                       \
    }
// None of these takes a real number or more than 12 arguments, so they can be passed on as words.
#define WORDS(type) type a, type b, type c, type d, type e, type f, type g, type h, type i, type j, type k, type l
#define UNFOLLOWED(name) \
    EXPORTED long name(WORDS(long)) { return library->merge_threads(), NEXT(name)(WORDS()); }
// NOLINTEND(bugprone-macro-parentheses)

// clang-format off
REGION(GOMP_parallel, REGION_OF(unsigned flags), flags)
REGION(GOMP_parallel_sections, REGION_OF(unsigned count, unsigned flags), count, flags)
CHUNKED_LOOP(static) CHUNKED_LOOP(dynamic) CHUNKED_LOOP(guided)
CHUNKED_LOOP(nonmonotonic_dynamic) CHUNKED_LOOP(nonmonotonic_guided)
RUNTIME_LOOP(runtime) RUNTIME_LOOP(nonmonotonic_runtime) RUNTIME_LOOP(maybe_nonmonotonic_runtime)
BARRIER(void, GOMP_barrier) BARRIER(void, GOMP_loop_end) BARRIER(void, GOMP_sections_end)
SECTION(GOMP_critical, &unnamed_lock) SECTION(GOMP_atomic, &unnamed_lock)
SECTION(GOMP_ordered, member.region ? &member.region->ordered : &unnamed_lock)
LOCK(lock) LOCK(nest_lock)
UNFOLLOWED(GOMP_task) UNFOLLOWED(GOMP_taskloop) UNFOLLOWED(GOMP_taskloop_ull) UNFOLLOWED(GOMP_parallel_reductions)
UNFOLLOWED(GOMP_doacross_post) UNFOLLOWED(GOMP_doacross_ull_post) UNFOLLOWED(GOMP_target_ext) UNFOLLOWED(GOMP_teams_reg)
UNFOLLOWED(GOMP_barrier_cancel) UNFOLLOWED(GOMP_loop_end_cancel) UNFOLLOWED(GOMP_sections_end_cancel)
    // clang-format on

    EXPORTED void GOMP_critical_name_start(void* name) {
    NEXT(GOMP_critical_name_start)(name), acquire(name);
}
EXPORTED void GOMP_critical_name_end(void* name) { release(name), NEXT(GOMP_critical_name_end)(name); }

// The thread that gets null runs the construct, and the others wait for its data.
EXPORTED void* GOMP_single_copy_start() {
    void* data = NEXT(GOMP_single_copy_start)();
    return data ? (acquire(data), data) : nullptr;
}
EXPORTED void GOMP_single_copy_end(void* data) { release(data), NEXT(GOMP_single_copy_end)(data); }

// How much may be pinned, and how the heap is cut up for registration.
#include "memory/pinning.hpp"

#include <unistd.h>

#include <fstream>

#include "base/error.hpp"
#include "network/link/regions.hpp"
#include "unit.hpp"

namespace {

using namespace railshmem;

constexpr std::size_t mib = 1 << 20;
constexpr std::size_t gib = 1 << 30;
constexpr PinBudget::Demand demand{50 * mib, 2};

PinBudget budget_of(std::size_t pes, PinLimits limits) { return PinBudget(std::vector(pes, limits)); }

void expect_refusal(const PinBudget& budget, std::size_t heap, const char* part) {
    try {
        budget.claim(heap, demand);
    } catch (const Error& error) {
        ck_assert_msg(std::string(error.what()).find(part) != std::string::npos, "%s", error.what());
        return;
    }
    ck_abort();
}

START_TEST(the_default_fits_every_limit_and_holds_a_gibibyte_where_it_can) {
    ck_assert_uint_eq(budget_of(128, {.host = 256 * gib}).default_heap(demand), 1152 * mib);
    ck_assert_uint_eq(budget_of(128, {.host = 128 * gib}).default_heap(demand), 486 * mib);
    ck_assert_uint_eq(budget_of(4, {.host = 256 * gib, .cgroup = 2 * gib}).default_heap(demand), 230 * mib);
    ck_assert_uint_eq(budget_of(4, {.host = 256 * gib, .locked = 512 * mib}).default_heap(demand), 206 * mib);
}

START_TEST(the_providers_buffers_count_once_and_spare_workers_take_half_of_the_rest) {
    constexpr PinBudget::Demand with_buffers{50 * mib, 2, 36 * mib};
    ck_assert_uint_eq(budget_of(1, {.host = 256 * gib, .locked = 512 * mib}).default_heap(with_buffers), 170 * mib);
    const PinBudget budget = budget_of(1, {.host = 722 * mib});
    ck_assert_uint_eq(budget.default_heap(with_buffers), 300 * mib);
    ck_assert_uint_eq(budget.room_for_workers(28 * mib, 300 * mib, with_buffers), 1);
}

START_TEST(the_heaps_of_a_full_host_fit_their_nic) {
    const PinBudget budget = budget_of(96, {.host = 384 * gib});
    constexpr PinBudget::Demand crowded{50 * mib, 2, 36 * mib, 80 * gib / 96};
    ck_assert_uint_eq(budget.default_heap(crowded), 766 * mib);
    ck_assert_uint_eq(budget.room_for_workers(32 * mib, 766 * mib, crowded), 0);
    ck_assert_uint_eq(budget.room_for_workers(32 * mib, 190 * mib, crowded), 2);
}

START_TEST(a_cgroup_is_shared_only_by_those_in_it) {
    const PinBudget apart(std::array{PinLimits{64 * gib, gib, 1}, PinLimits{64 * gib, gib, 2}});
    ck_assert_uint_eq(apart.default_heap(demand), 486 * mib);
    apart.claim(900 * mib, demand);
}

START_TEST(a_refusal_names_the_limit_and_the_size_that_fits) {
    expect_refusal(budget_of(4, {.host = 8 * gib}), 2 * gib,
                   "for 4 PEs. Put fewer PEs on a host, or set SHMEM_SYMMETRIC_SIZE to 1998M");
    expect_refusal(budget_of(2, {.host = 64 * gib, .cgroup = 2 * gib}), gib, "cgroup allows 2");
    expect_refusal(budget_of(1, {.host = 64 * gib, .locked = 8 * mib}), mib, "Raise its hard limit on all hosts.");
}

START_TEST(the_lowest_cgroup_on_the_way_up_sets_the_limit) {
    const std::filesystem::path root = std::filesystem::temp_directory_path() / concat("railshmem-pinning-", getpid());
    const auto write = [&](const char* path, const char* text) {
        std::filesystem::create_directories((root / path).parent_path());
        std::ofstream(root / path) << text;
    };
    write("proc/self/cgroup", "0::/job/step\n");
    write("sys/fs/cgroup/job/step/memory.max", "max\n");
    const std::uint64_t without = PinLimits::of_this_process(root).cgroup;
    write("sys/fs/cgroup/job/memory.max", "2000\n");
    const std::uint64_t unified = PinLimits::of_this_process(root).cgroup;
    write("proc/meminfo", "MemTotal: 9 kB\nMemAvailable: 1 kB\n");
    const std::uint64_t free_on_host = PinLimits::free_memory(root);
    write("sys/fs/cgroup/job/memory.stat", "anon 1000\nfile 900\nshmem 300\nshmem_thp 7\n");
    const std::uint64_t free_in_cgroup = PinLimits::free_memory(root);
    write("proc/self/cgroup", "5:cpu:/other\n4:memory:/job\n");
    write("sys/fs/cgroup/memory/job/memory.limit_in_bytes", "1000\n");
    const std::uint64_t older = PinLimits::of_this_process(root).cgroup;
    std::filesystem::remove_all(root);
    ck_assert(without == PinLimits::none && unified == 2000 && older == 1000);
    ck_assert(free_on_host == 1024 && free_in_cgroup == 700);
}

START_TEST(a_large_heap_spans_a_few_regions) {
    const auto sizes = [](std::size_t heap) {
        std::vector<std::size_t> all;
        for (const Extent region : Regions(heap).of({Extent{nullptr, heap}, Extent{nullptr, gib}}))
            all.push_back(region.size / gib);
        return all;
    };
    ck_assert(sizes(2 * gib) == (std::vector<std::size_t>{1, 2}));
    ck_assert(sizes(5 * gib) == (std::vector<std::size_t>{1, 2, 2, 1}));
    ck_assert_uint_eq(sizes(4096 * gib).size(), Regions::most);
    const Location place = Location::at(heap_segment, 4 * gib + 8);
    ck_assert(Regions(5 * gib).index(place) == 3 && Regions(5 * gib).offset(place) == 8);
    ck_assert(Regions(5 * gib).offset(Location::at(data_segment, 3 * gib)) == 3 * gib);
}

}  // namespace

int main() {
    return run_tests("pinning", {the_default_fits_every_limit_and_holds_a_gibibyte_where_it_can,
                                 the_providers_buffers_count_once_and_spare_workers_take_half_of_the_rest,
                                 the_heaps_of_a_full_host_fit_their_nic, a_cgroup_is_shared_only_by_those_in_it,
                                 a_refusal_names_the_limit_and_the_size_that_fits,
                                 the_lowest_cgroup_on_the_way_up_sets_the_limit, a_large_heap_spans_a_few_regions});
}

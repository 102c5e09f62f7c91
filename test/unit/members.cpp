// The arithmetic of teams.
#include "collective/layout.hpp"
#include "unit.hpp"

namespace {

using namespace railshmem;
using Pes = std::vector<int>;

Pes listed(const std::optional<Members>& members) {
    Pes pes;
    for (int index = 0; members && index < members->size; ++index) pes.push_back(members->world_pe(index));
    return pes;
}

START_TEST(strides_may_be_negative_or_zero) {
    const Members odd{1, 2, 5};
    ck_assert((listed(odd.subset(4, -2, 3)) == Pes{9, 5, 1}));
    ck_assert((listed(odd.subset(2, 0, 1)) == Pes{5}));
    for (const auto [first, step, count] :
         {std::array{0, 0, 2}, {0, 1, 0}, {-1, 1, 1}, {5, -1, 2}, {1, -2, 2}, {0, 1 << 30, 5}})
        ck_assert(!odd.subset(first, step, count));
}

START_TEST(index_of_undoes_world_pe) {
    const Pes host{2, 3, 7, 11, 12};
    for (const Members& members : {Members{9, -4, 3}, Members{4, -2, 3, host}}) {
        const Pes pes = listed(members);
        for (int pe = -1; pe < 15; ++pe) {
            const auto found = std::find(pes.begin(), pes.end(), pe);
            ck_assert_int_eq(members.index_of(pe), found == pes.end() ? -1 : found - pes.begin());
        }
    }
}

START_TEST(the_last_row_may_be_short) {
    const Members all{0, 1, 7};
    ck_assert((listed(all.row(4, 3)) == Pes{3, 4, 5}));
    ck_assert((listed(all.row(6, 3)) == Pes{6}));
    ck_assert((listed(all.column(3, 3)) == Pes{0, 3, 6}));
    ck_assert((listed(all.column(5, 3)) == Pes{2, 5}));
    ck_assert((listed(all.column(5, 100)) == Pes{5}));
}

START_TEST(a_layout_has_as_many_lanes_as_its_smallest_node_has_members) {
    const Pes node_of{0, 1, 0, 1, 0};
    const Layout second({0, 1, 5}, node_of, 3);
    ck_assert((second.locals == Pes{1, 3} && second.leaders == Pes{0, 1} && second.lane == Pes{2, 3}));
    ck_assert(second.lanes == 2 && !second.is_flat);
    ck_assert(Layout({0, 1, 5}, node_of, 4).lane.empty());
    ck_assert(Layout({4, -3, 2}, node_of, 4).is_flat);
}

START_TEST(parts_cover_a_range) {
    for (const std::size_t count : {0, 1, 63, 64, 1000})
        for (const std::size_t parts : {1, 3, 8}) {
            std::size_t next = 5;
            for (std::size_t n = 0; n < parts; ++n) {
                const Range part = Range{5, count}.part(n, parts, 16);
                ck_assert_uint_eq(part.first, next);
                next += part.count;
            }
            ck_assert_uint_eq(next, 5 + count);
        }
}

}  // namespace

int main() {
    return run_tests("members", {strides_may_be_negative_or_zero, index_of_undoes_world_pe, the_last_row_may_be_short,
                                 a_layout_has_as_many_lanes_as_its_smallest_node_has_members, parts_cover_a_range});
}

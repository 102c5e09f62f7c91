#include "collective/halving.hpp"

#include <bit>
#include <memory>

#include "collective/algorithms.hpp"
#include "collective/step.hpp"

namespace railshmem {
namespace {

// Halving adds a step on the way back, and saves bytes only in the levels that follow.
bool is_halved(std::size_t size, std::size_t distance, std::size_t regular) {
    return size > Step::most_in_message && 2 * distance < regular;
}

// A lane whose nodes are numbered from `first`. Ranges are in bytes.
class Cube {
public:
    struct Level {
        bool is_halved;
        Range kept;
        Range given;  // the same as `kept`, unless halved
    };

    Cube(Group& group, std::size_t first)
        : mine((group.layout().node_index + group.layout().lane.size() - first) % group.layout().lane.size()),
          regular(std::bit_floor(group.layout().lane.size())),
          group_(group),
          first_(first) {}

    [[nodiscard]] bool is_spare() const { return mine >= regular; }
    [[nodiscard]] bool stands_in() const { return mine + regular < group_.layout().lane.size(); }

    // Stand-ins and their spare nodes are `regular` apart.
    [[nodiscard]] int partner(std::size_t distance) const {
        const std::vector<int>& lane = group_.layout().lane;
        return lane[((mine ^ distance) + first_) % lane.size()];
    }
    [[nodiscard]] Step out(std::size_t distance) const { return {group_, 2 * level_of(distance)}; }
    [[nodiscard]] Step back(std::size_t distance) const { return {group_, 2 * level_of(distance) + 1}; }

    [[nodiscard]] Level divide(Range range, std::size_t distance, std::size_t element_size) const {
        if (!is_halved(range.count, distance, regular)) return {false, range, range};
        const bool is_upper = (mine & distance) != 0;
        return {true, range.part(is_upper, 2, element_size), range.part(!is_upper, 2, element_size)};
    }

    [[nodiscard]] FrameStack& frames() const { return group_.frames(); }

    const std::size_t mine;
    const std::size_t regular;

private:
    static std::size_t level_of(std::size_t distance) { return static_cast<std::size_t>(std::countr_zero(distance)); }

    Group& group_;
    std::size_t first_;
};

// Sums grow in a private copy, which frees `dest` for the partners' data to land in. That always lands in the range
// that is kept, so the results for the ranges that were given away may come back at any time.
struct Reducer {
    const Cube& cube;
    std::byte* dest;
    std::byte* sums;
    const Reduction& reduction;

    [[nodiscard]] FrameStack& frames() const { return cube.frames(); }

    // The lower node's values go on the left, so that partners who both combine a range get the same bits.
    Task take_in(Range range, std::size_t distance) const {
        co_await cube.out(distance).receive(cube.partner(distance));
        std::byte* ours = sums + range.first;
        const std::byte* theirs = dest + range.first;
        const std::size_t count = range.count / reduction.element_size;
        (cube.mine & distance) != 0 ? reduction.combine(ours, theirs, ours, count)
                                    : reduction.combine(ours, ours, theirs, count);
    }

    Task finish(Range range, std::size_t distance) const {
        if (distance == cube.regular) co_return copy_bytes(dest + range.first, sums + range.first, range.count);
        const Cube::Level level = cube.divide(range, distance, reduction.element_size);
        const Range kept = level.kept;
        const Range given = level.given;
        const int partner = cube.partner(distance);
        const Step out = cube.out(distance);
        out.invite(partner);
        co_await out.invited(partner);
        co_await out.send(partner, dest + given.first, sums + given.first, given.count);
        co_await take_in(kept, distance);
        co_await finish(kept, 2 * distance);
        if (!level.is_halved) co_return;
        co_await cube.back(distance).send(partner, dest + kept.first, dest + kept.first, kept.count);
        co_await cube.back(distance).receive(partner);
    }
};

// A binomial tree: the nodes below `distance` hold their ranges already, and so need nothing back.
Task spread_range(const Cube& cube, std::byte* dest, const std::byte* held, Range range, std::size_t distance) {
    if (distance == cube.regular) co_return;
    const Cube::Level level = cube.divide(range, distance, 1);
    const Range kept = level.kept;
    const Range given = level.given;
    const int partner = cube.partner(distance);
    const bool holds = cube.mine < distance;
    const bool partner_holds = (cube.mine ^ distance) < distance;
    if (holds) co_await cube.out(distance).send(partner, dest + given.first, held + given.first, given.count);
    if (partner_holds) co_await cube.out(distance).receive(partner);
    co_await spread_range(cube, dest, held, kept, 2 * distance);
    if (!level.is_halved) co_return;
    if (!partner_holds) co_await cube.back(distance).send(partner, dest + kept.first, held + kept.first, kept.count);
    if (!holds) co_await cube.back(distance).receive(partner);
}

Range own_slice(const Layout& layout, std::size_t count, std::size_t element_size) {
    if (layout.lane.empty()) return {};
    const Range slice = slice_of(layout, layout.local_index, count, element_size);
    return {slice.first * element_size, slice.count * element_size};
}

}  // namespace

Cost cost_of_halving(const Layout& layout, std::size_t size) {
    const std::size_t regular = std::bit_floor(layout.leaders.size());
    Cost cost = regular < layout.leaders.size() ? Cost{2, 2 * size} : Cost{};
    for (std::size_t distance = 1; distance < regular; distance *= 2) {
        const std::size_t parts = is_halved(size, distance, regular) ? 2 : 1;
        cost.transfers += parts;
        cost.bytes += size;
        size /= parts;
    }
    return cost;
}

Task reduce_by_halving(Group& group, std::byte* dest, const std::byte* partial, std::size_t count,
                       const Reduction& reduction) {
    const Range slice = own_slice(group.layout(), count, reduction.element_size);
    const std::size_t size = slice.count;
    if (size == 0) co_return;
    dest += slice.first;
    partial += slice.first;
    const Cube cube(group, 0);
    const std::size_t spare = cube.regular;
    if (cube.is_spare()) {
        co_await cube.out(spare).invited(cube.partner(spare));
        co_await cube.out(spare).send(cube.partner(spare), dest, partial, size);
        co_await cube.back(spare).receive(cube.partner(spare));
        co_return;
    }
    const auto sums = std::make_unique_for_overwrite<std::byte[]>(size);
    std::memcpy(sums.get(), partial, size);
    const Reducer reducer{cube, dest, sums.get(), reduction};
    if (cube.stands_in()) {
        cube.out(spare).invite(cube.partner(spare));
        co_await reducer.take_in({0, size}, spare);
    }
    co_await reducer.finish({0, size}, 1);
    if (cube.stands_in()) co_await cube.back(spare).send(cube.partner(spare), dest, dest, size);
}

Task broadcast_by_halving(Group& group, std::byte* dest, const std::byte* held, std::size_t size, int root_pe) {
    const Range slice = own_slice(group.layout(), size, 1);
    if (slice.count == 0) co_return;
    std::size_t root_node = 0;
    while (!group.shares_node(group.layout().leaders[root_node], root_pe)) ++root_node;
    const Cube cube(group, root_node);
    const std::size_t spare = cube.regular;
    if (cube.is_spare()) {
        co_await cube.out(spare).receive(cube.partner(spare));
        co_return;
    }
    co_await spread_range(cube, dest, held, slice, 1);
    if (cube.stands_in())
        co_await cube.out(spare).send(cube.partner(spare), dest + slice.first, held + slice.first, slice.count);
}

}  // namespace railshmem

#include "collective/doubling.hpp"

#include <bit>
#include <memory>

#include "collective/step.hpp"
#include "comm/extra_memory.hpp"

namespace railshmem {
namespace {

std::size_t doublings(const Group& group) { return static_cast<std::size_t>(std::bit_width(group.size() - 1)); }

// The PE that is `distance` after this one, around the set.
int member_after(const Group& group, std::size_t distance) {
    const std::size_t index = (static_cast<std::size_t>(group.index()) + distance) % group.size();
    return group.members().world_pe(static_cast<int>(index));
}

void copy_elements(std::byte* to, std::size_t to_stride, const std::byte* from, std::size_t from_stride,
                   const Strides& block) {
    const std::size_t width = block.element_size;
    const Rows elements{to,
                        from,
                        width,
                        block.count,
                        static_cast<std::ptrdiff_t>(to_stride * width),
                        static_cast<std::ptrdiff_t>(from_stride * width)};
    routes.extra->copy(gpu_of_buffer(from),
                       to_stride == 1 && from_stride == 1 ? Rows{to, from, block.count * width} : elements);
}

}  // namespace

Cost cost_of_doubling(const Group& group, std::size_t size) { return {doublings(group), doublings(group) * size}; }

// Bruck's algorithm. Block n has n members to travel, and moves in the steps whose bits are set in n.
Task alltoall_by_doubling(Group& group, std::byte* dest, const std::byte* source, const Strides& strides) {
    const std::size_t members = group.size();
    const auto mine = static_cast<std::size_t>(group.index());
    const auto to_stride = static_cast<std::size_t>(strides.to);
    const auto from_stride = static_cast<std::size_t>(strides.from);
    const std::size_t size = strides.count * strides.element_size;
    const std::size_t to_last = times(members * size - strides.element_size, to_stride);
    locate(dest, std::min(to_last, SIZE_MAX - strides.element_size) + strides.element_size);

    const auto blocks = std::make_unique_for_overwrite<std::byte[]>((members + members / 2) * size);
    const auto block = [&](std::size_t n) { return blocks.get() + n * size; };
    std::byte* packed = block(members);
    for (std::size_t n = 0; n < members; ++n)
        copy_elements(block(n), 1, source + (mine + n) % members * size * from_stride, from_stride, strides);
    co_await group.meet();
    for (std::size_t number = 0, distance = 1; distance < members; ++number, distance *= 2) {
        // Calls `action` for each run of blocks that moves, with its place among them, and returns their size.
        const auto for_runs = [&](const auto& action) {
            std::size_t at = 0;
            for (std::size_t n = distance; n < members; n += 2 * distance) {
                const std::size_t run = std::min(distance, members - n) * size;
                action(block(n), at, run);
                at += run;
            }
            return at;
        };
        const std::size_t moving =
            for_runs([&](const std::byte* run, std::size_t at, std::size_t n) { std::memcpy(packed + at, run, n); });
        const Step step(group, number);
        const int target = member_after(group, distance);
        const int origin = member_after(group, members - distance);
        if (to_stride == 1) {
            step.invite(origin);
            co_await step.invited(target);
            co_await step.send(target, dest, packed, moving);
            co_await step.receive(origin);
        } else {
            co_await step.replace_through_inbox(target, origin, {packed, moving});
        }
        const std::byte* arrived = to_stride == 1 ? dest : packed;
        for_runs([&](std::byte* run, std::size_t at, std::size_t n) { std::memcpy(run, arrived + at, n); });
    }
    for (std::size_t n = 0; n < members; ++n)
        copy_elements(dest + (mine + members - n) % members * size * to_stride, to_stride, block(n), 1, strides);
}

Task scan_by_doubling(Group& group, std::byte* dest, const std::byte* source, std::size_t count,
                      const Reduction& reduction, bool inclusive) {
    const auto mine = static_cast<std::size_t>(group.index());
    const std::size_t size = count * reduction.element_size;
    const auto buffer = std::make_unique_for_overwrite<std::byte[]>(inclusive ? size : 2 * size);
    std::byte* with_ours = buffer.get();
    std::byte* before = with_ours + size;
    std::memcpy(with_ours, source, size);
    if (!inclusive && mine == 0) std::memset(before, 0, size);
    co_await group.meet();
    for (std::size_t number = 0, distance = 1; distance < group.size(); ++number, distance *= 2) {
        const Step step(group, number);
        const int target = member_after(group, distance);
        const int origin = member_after(group, group.size() - distance);
        if (mine >= distance) step.invite(origin);
        if (mine + distance < group.size()) {
            co_await step.invited(target);
            co_await step.send(target, dest, with_ours, size);
        }
        if (mine < distance) continue;
        co_await step.receive(origin);
        reduction.combine(with_ours, dest, with_ours, count);
        if (!inclusive) number == 0 ? copy_bytes(before, dest, size) : reduction.combine(before, dest, before, count);
    }
    std::memcpy(dest, inclusive ? with_ours : before, size);
}

}  // namespace railshmem

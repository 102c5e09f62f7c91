// The reduction with the program's own function. It need not commute, so nothing here regroups members by node.
#include "collective/algorithms.hpp"
#include "collective/check.hpp"
#include "collective/cost.hpp"
#include "collective/extra.hpp"
#include "collective/step.hpp"

namespace railshmem {
namespace {

// Aligned for any element whose size is `width`.
class Buffer {
public:
    Buffer(std::size_t size, std::size_t width)
        : alignment_{std::clamp<std::size_t>(width & -width, 16, 4096)},
          bytes_(static_cast<std::byte*>(::operator new(size, alignment_))) {}
    Buffer(const Buffer&) = delete;
    Buffer& operator=(const Buffer&) = delete;
    ~Buffer() { ::operator delete(bytes_, alignment_); }

    [[nodiscard]] std::byte* at(std::size_t offset) const { return bytes_ + offset; }

private:
    std::align_val_t alignment_;
    std::byte* bytes_;
};

int pe_of(const Group& group, std::size_t index) { return group.members().world_pe(static_cast<int>(index)); }

// Every member gets all sources, in an exchange or a few, and combines them.
Task fold_everywhere(Group& group, std::byte* dest, const void* source, std::size_t count, const Combiner& combiner) {
    const std::size_t size = count * combiner.element_size;
    const Buffer all(size * group.size(), combiner.element_size);
    std::memset(all.at(0), 0, size * group.size());
    copy_anywhere(all.at(size * static_cast<std::size_t>(group.index())), source, size);
    co_await combine_in_messages(group, all.at(0), size * group.size(), reduction_by<Or, unsigned char>);
    for (std::size_t n = 1; n < group.size(); ++n) combiner(all.at(0), all.at(n * size), count);
    copy_anywhere(dest, all.at(0), size);
}

// A binomial tree toward the first member, and a broadcast. Cost: log2(members) transfers of the data, each way.
Task fold_in_tree(Group& group, std::byte* dest, const void* source, std::size_t count, const Combiner& combiner) {
    const std::size_t size = count * combiner.element_size;
    const auto mine = static_cast<std::size_t>(group.index());
    const Buffer sums(size, combiner.element_size);
    copy_anywhere(sums.at(0), source, size);
    co_await group.meet();
    for (std::size_t number = 0, distance = 1; distance < group.size(); ++number, distance *= 2) {
        const Step step(group, number);
        if ((mine & distance) != 0) {
            co_await step.invited(pe_of(group, mine - distance));
            co_await step.send(pe_of(group, mine - distance), dest, sums.at(0), size);
            break;
        }
        if (mine + distance >= group.size()) continue;
        step.invite(pe_of(group, mine + distance));
        co_await step.receive(pe_of(group, mine + distance));
        combiner(sums.at(0), dest, count);
    }
    if (mine == 0) std::memcpy(dest, sums.at(0), size);
    co_await broadcast(group, dest, dest, size, 0, true);
}

// Each member combines one share for all, so it receives and sends the data's size. Two syncs.
Task fold_in_shares(Group& group, std::byte* dest, const void* source, std::size_t count, const Combiner& combiner) {
    constexpr std::size_t budget = 8 << 20;
    const std::size_t width = combiner.element_size;
    const auto* parts = static_cast<const std::byte*>(symmetric_copy(source, dest, count * width));
    const Range share = Range{0, count}.part(static_cast<std::size_t>(group.index()), group.size(), 1);
    const std::size_t block = std::min(share.count, std::max<std::size_t>(budget / group.size() / width, 1)) * width;
    const std::size_t at_once = std::clamp<std::size_t>(budget / std::max(block, width), 1, group.size());
    const Buffer buffer((at_once + 1) * block, width);
    const std::size_t end = (share.first + share.count) * width;
    co_await group.meet();
    for (std::size_t at = share.first * width, size = 0; at < end; at += size) {
        size = std::min(end - at, block);
        const auto place = [&](std::size_t n) { return buffer.at(n == 0 ? 0 : (1 + n % at_once) * block); };
        for (std::size_t first = 0; first < group.size(); first += at_once) {
            const std::size_t last = std::min(first + at_once, group.size());
            for (std::size_t n = first; n < last; ++n)
                get(bulk_context, place(n), parts + at, size, pe_of(group, n), Blocking::no);
            co_await group.complete(bulk_context);
            for (std::size_t n = std::max<std::size_t>(first, 1); n < last; ++n)
                combiner(place(0), place(n), size / width);
        }
        for (std::size_t n = 0; n < group.size(); ++n)
            put(bulk_context, dest + at, place(0), size, pe_of(group, n), Blocking::no);
        co_await group.complete(bulk_context);
    }
    co_await group.meet();
}

}  // namespace

Task reduce_in_order(Group& group, void* dest, const void* source, std::size_t count, Combiner combiner) {
    co_await compare_call(group, "dest ", Object{dest}, ", ", count, " elements of ", combiner.element_size, " bytes");
    if (!combiner.function) fail("the function is NULL. Pass one that combines two arrays of elements.");
    const std::size_t size = times(count, combiner.element_size);
    if (size == 0) co_return;
    check_array(dest, size, "the destination");
    check_array(source, size, "the source");
    const bool is_extra = is_in_extra_heap(dest, size);
    const bool is_small = times(size, group.size()) <= small_limit(group);
    const bool is_large = count >= 4 && Cost{group.size(), size}.is_bound_by_bandwidth();
    const auto fold = is_small ? fold_everywhere : is_large || is_extra ? fold_in_shares : fold_in_tree;
    co_await fold(group, static_cast<std::byte*>(dest), source, count, combiner);
}

}  // namespace railshmem

#include "collective/group.hpp"

#include <bit>

#include "collective/requests.hpp"
#include "comm/context.hpp"
#include "comm/wait.hpp"

namespace railshmem {
namespace {

// A cell starts with the number of the exchange whose message it holds, and a flag. A short message shares their cache
// line.
constexpr std::size_t flag_offset = 8;
constexpr std::size_t control_offset = 16;
constexpr std::size_t cell_size = control_offset + Group::control_size;

constexpr std::size_t radix = 8;
constexpr std::size_t result_cell = 0;
constexpr std::size_t spare_node_cell = 1;
constexpr std::size_t round_cells = 2;   // one for each round: enough for 2^22 PEs
constexpr std::size_t child_cells = 24;  // `radix` for each level of the tree: enough for 8^5 PEs on a node
static_assert(2 * (child_cells + 5 * radix) * cell_size <= Slots::size);

// The inbox lies over the cells of the tree's fifth level.
constexpr std::size_t inbox_offset = 2 * (child_cells + 4 * radix) * cell_size;
constexpr std::size_t largest_node_with_inbox = radix * radix * radix * radix;
static_assert(inbox_offset + Group::inbox_size <= Slots::size);
static_assert(4 * (child_cells - round_cells + 1) * cell_size <= inbox_offset, "a round takes up to four flags");

}  // namespace

struct Group::Values {
    void* data;
    std::size_t count;
    const Reduction& reduction;

    [[nodiscard]] std::size_t size() const { return count * reduction.element_size; }
    void become(const void* other) const {
        if (count > 0) std::memcpy(data, other, size());
    }
    void combine(const void* left, const void* right) const {
        if (count > 0) reduction.combine(data, left, right, count);
    }
    // The parts come in order. They start as that of `place`.
    void add_part(std::size_t n, std::size_t place, const void* part) const {
        if (n > 0) combine(data, part);
        if (n == 0 && place > 0) become(part);
    }
};

Group::Group(const Members& members, std::span<const int> node_of, std::uint32_t slot, const char* name,
             const Stack& made)
    : members_(members),
      node_of_(node_of),
      index_(members.index_of(routes.me)),
      layout_(members, node_of, routes.me),
      slot_(slot),
      name_(name),
      made_(made) {}

Awaited Group::describe(const Wait& wait) const {
    if (!wait.word) return {"the transfers of a collective"};
    const auto& [start, stride, size, among] = members_;
    return {wait.what,
            wait.pe,
            Awaited::Kind::collective,
            {},
            {name_, slot_, start, stride, size, {among.begin(), among.end()}, made_.path()}};
}

void Group::finish_requests() { requests->finish(*this); }

[[gnu::always_inline]] inline void Group::Wait::block() const {
    wait_for(
        Waiter::collective, [there = word, wanted = value] { return load_word(there) == wanted; },
        [this] { return group->describe(*this); });
}

bool Group::Wait::await_ready() {
    if (group->is_deferred_) [[unlikely]]
        return word ? load_word(word) == value : (value = begin_quiet(*context)) == 0;
    word ? block() : quiet(*context);
    return true;
}

inline Location Group::cell(std::size_t index) const {
    return Location::at(scratch_segment, slot_ * Slots::size + (2 * index + exchanges_ % 2) * cell_size);
}

Location Group::flag(std::size_t index) const {
    return Location::at(scratch_segment, slot_ * Slots::size + index * cell_size + flag_offset);
}

bool Group::has_inbox() const { return layout_.largest_node <= largest_node_with_inbox; }

Location Group::inbox() const { return Location::at(scratch_segment, slot_ * Slots::size + inbox_offset); }

inline void Group::send(int pe, std::size_t index, const void* data, std::size_t size) const {
    send_control(pe, cell(index) + control_offset, data, size, cell(index), exchanges_);
}

inline Group::Wait Group::arrival(int pe, std::size_t index) {
    auto* number = reinterpret_cast<std::uint64_t*>(routes.segments[scratch_segment].base + cell(index).offset());
    return {this, number, exchanges_, pe, ", or a PE that it waits for, to join"};
}

inline const std::byte* Group::received(std::size_t index) const {
    return routes.segments[scratch_segment].base + cell(index).offset() + control_offset;
}

// Recursive doubling. Nodes beyond a power of two let a partner stand in for them.
Task Group::combine_across_nodes(const Values& values) {
    const std::vector<int>& leaders = layout_.leaders;
    const std::size_t mine = layout_.node_index;
    const std::size_t regular = std::bit_floor(leaders.size());
    if (mine >= regular) {
        send(leaders[mine - regular], spare_node_cell, values.data, values.size());
        co_await arrival(leaders[mine - regular], result_cell);
        co_return values.become(received(result_cell));
    }
    const bool stands_in = mine + regular < leaders.size();
    if (stands_in) {
        co_await arrival(leaders[mine + regular], spare_node_cell);
        values.combine(values.data, received(spare_node_cell));
    }
    for (std::size_t distance = 1, index = round_cells; distance < regular; distance *= 2, ++index) {
        const int partner = leaders[mine ^ distance];
        send(partner, index, values.data, values.size());
        co_await arrival(partner, index);
        const std::byte* theirs = received(index);
        (mine & distance) != 0 ? values.combine(theirs, values.data) : values.combine(values.data, theirs);
    }
    if (stands_in) send(leaders[mine + regular], result_cell, values.data, values.size());
}

// On one node every `span`-th member tells each of the others, which takes one step and not two. Returns our place
// among those, and keeps a copy of our values.
inline std::size_t Group::tell_top(std::size_t span, std::size_t cells, const Values& values, std::byte* own) const {
    const std::size_t place = span == 1 ? layout_.local_index : layout_.local_index / span;
    for (std::size_t n = 0; n * span < layout_.locals.size(); ++n)
        if (n != place) send(layout_.locals[n * span], cells + place, values.data, values.size());
    if (values.count > 0 && place > 0) std::memcpy(own, values.data, values.size());
    return place;
}

// Among a few members of one node the tree is only its top, and takes so little time that a coroutine would show.
Task Group::combine(void* data, std::size_t count, const Reduction& reduction) {
    ++exchanges_;
    const std::vector<int>& locals = layout_.locals;
    if (is_deferred_ || locals.size() > radix || layout_.leaders.size() > 1)
        return combine_in_tree(data, count, reduction);
    const Values values{data, count, reduction};
    AlignedBytes<control_size> own;
    const std::size_t place = tell_top(1, child_cells, values, own.data());
    for (std::size_t n = 0; n < locals.size(); ++n) {
        if (n != place) arrival(locals[n], child_cells + n).block();
        values.add_part(n, place, n == place ? own.data() : received(child_cells + n));
    }
    return {};
}

Task Group::combine_in_tree(void* data, std::size_t count, const Reduction& reduction) {
    const Values values{data, count, reduction};
    const std::vector<int>& locals = layout_.locals;
    const std::size_t mine = layout_.local_index;
    const bool is_one_node = layout_.leaders.size() == 1;
    const auto has_child = [&](std::size_t span, std::size_t n) {
        return n < radix && mine + n * span < locals.size();
    };

    std::size_t span = 1;
    std::size_t cells = child_cells;
    const auto is_at_top = [&] { return locals.size() <= (is_one_node ? span * radix : span); };
    for (; !is_at_top() && mine % (span * radix) == 0; span *= radix, cells += radix)
        for (std::size_t n = 1; has_child(span, n); ++n) {
            co_await arrival(locals[mine + n * span], cells + n);
            values.combine(data, received(cells + n));
        }

    if (!is_at_top()) {
        const std::size_t n = mine / span % radix;
        send(locals[mine - n * span], cells + n, data, values.size());
        co_await arrival(locals[mine - n * span], result_cell);
        values.become(received(result_cell));
    } else if (is_one_node) {
        AlignedBytes<control_size> own;
        const std::size_t place = tell_top(span, cells, values, own.data());
        for (std::size_t n = 0; n * span < locals.size(); ++n) {
            if (n != place) co_await arrival(locals[n * span], cells + n);
            values.add_part(n, place, n == place ? own.data() : received(cells + n));
        }
    } else {
        co_await combine_across_nodes(values);
    }
    while ((span /= radix) > 0)
        for (std::size_t n = 1; has_child(span, n); ++n)
            send(locals[mine + n * span], result_cell, data, values.size());
}

Task Group::combine_prefix(void* data, void* before, std::size_t count, const Reduction& reduction) {
    ++exchanges_;
    const Values values{data, count, reduction};
    const Values earlier{before, count, reduction};
    std::memset(before, 0, values.size());
    // The messages that wrap around carry nothing of use. They keep any member from running ahead.
    for (std::size_t round = 0; 1UL << round < size(); ++round) {
        const int distance = 1 << round;
        send(members_.world_pe((index_ + distance) % members_.size), round_cells + round, data, values.size());
        co_await arrival(members_.world_pe((index_ + members_.size - distance) % members_.size), round_cells + round);
        if (index_ < distance) continue;
        const std::byte* theirs = received(round_cells + round);
        round == 0 ? earlier.become(theirs) : earlier.combine(theirs, before);
        values.combine(theirs, data);
    }
}

}  // namespace railshmem

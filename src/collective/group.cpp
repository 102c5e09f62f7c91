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

Awaited Group::describe_wait(int pe, const char* what) const {
    const auto& [start, stride, size, among] = members_;
    return {what,
            pe,
            Awaited::Kind::collective,
            {},
            {name_, slot_, start, stride, size, {among.begin(), among.end()}, made_.path()}};
}

inline void Group::begin_exchange() {
    if (load_word(&has_requests_)) [[unlikely]]
        requests->finish(*this);
    ++exchanges_;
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

const std::byte* Group::receive(int pe, std::size_t index) const {
    const std::byte* start = routes.segments[scratch_segment].base + cell(index).offset();
    wait_for(
        Waiter::library,
        [start, number = exchanges_] { return load_word(reinterpret_cast<const std::uint64_t*>(start)) == number; },
        [&] { return describe_wait(pe, ", or a PE that it waits for, to join"); });
    return start + control_offset;
}

// Every `span`-th member of the node tells each of the others, which takes one step and not two.
void Group::combine_among(std::size_t span, std::size_t first_cell, const Values& values) const {
    const std::vector<int>& locals = layout_.locals;
    const std::size_t mine = span == 1 ? layout_.local_index : layout_.local_index / span;
    for (std::size_t n = 0; n * span < locals.size(); ++n)
        if (n != mine) send(locals[n * span], first_cell + mine, values.data, values.size());
    alignas(16) std::array<std::byte, control_size> own;
    if (values.count > 0 && mine > 0) std::memcpy(own.data(), values.data, values.size());
    for (std::size_t n = mine == 0 ? 1 : 0; n * span < locals.size(); ++n) {
        const std::byte* theirs = n == mine ? own.data() : receive(locals[n * span], first_cell + n);
        n == 0 ? values.become(theirs) : values.combine(values.data, theirs);
    }
}

// Recursive doubling. Nodes beyond a power of two let a partner stand in for them.
void Group::combine_across_nodes(const Values& values) const {
    const std::vector<int>& leaders = layout_.leaders;
    const std::size_t mine = layout_.node_index;
    const std::size_t regular = std::bit_floor(leaders.size());
    if (mine >= regular) {
        send(leaders[mine - regular], spare_node_cell, values.data, values.size());
        return values.become(receive(leaders[mine - regular], result_cell));
    }
    const bool stands_in = mine + regular < leaders.size();
    if (stands_in) values.combine(values.data, receive(leaders[mine + regular], spare_node_cell));
    for (std::size_t distance = 1, index = round_cells; distance < regular; distance *= 2, ++index) {
        const int partner = leaders[mine ^ distance];
        send(partner, index, values.data, values.size());
        const std::byte* theirs = receive(partner, index);
        (mine & distance) != 0 ? values.combine(theirs, values.data) : values.combine(values.data, theirs);
    }
    if (stands_in) send(leaders[mine + regular], result_cell, values.data, values.size());
}

void Group::combine_all(void* data, std::size_t count, const Reduction& reduction) {
    begin_exchange();
    const Values values{data, count, reduction};
    const std::vector<int>& locals = layout_.locals;
    const std::size_t mine = layout_.local_index;
    const bool is_one_node = layout_.leaders.size() == 1;
    const auto for_children = [&](std::size_t span, const auto& action) {
        for (std::size_t n = 1; n < radix && mine + n * span < locals.size(); ++n) action(locals[mine + n * span], n);
    };

    std::size_t span = 1;
    std::size_t cells = child_cells;
    const auto is_at_top = [&] { return locals.size() <= (is_one_node ? span * radix : span); };
    for (; !is_at_top() && mine % (span * radix) == 0; span *= radix, cells += radix)
        for_children(span, [&](int child, std::size_t n) { values.combine(data, receive(child, cells + n)); });

    if (!is_at_top()) {
        const std::size_t n = mine / span % radix;
        send(locals[mine - n * span], cells + n, data, values.size());
        values.become(receive(locals[mine - n * span], result_cell));
    } else if (is_one_node) {
        combine_among(span, cells, values);
    } else {
        combine_across_nodes(values);
    }
    while ((span /= radix) > 0)
        for_children(span, [&](int child, std::size_t) { send(child, result_cell, data, values.size()); });
}

void Group::combine_prefix(void* data, void* before, std::size_t count, const Reduction& reduction) {
    begin_exchange();
    const Values values{data, count, reduction};
    const Values earlier{before, count, reduction};
    std::memset(before, 0, values.size());
    // The messages that wrap around carry nothing of use. They keep any member from running ahead.
    for (std::size_t round = 0; 1UL << round < size(); ++round) {
        const int distance = 1 << round;
        send(members_.world_pe((index_ + distance) % members_.size), round_cells + round, data, values.size());
        const std::byte* theirs =
            receive(members_.world_pe((index_ + members_.size - distance) % members_.size), round_cells + round);
        if (index_ < distance) continue;
        round == 0 ? earlier.become(theirs) : earlier.combine(theirs, before);
        values.combine(theirs, data);
    }
}

}  // namespace railshmem

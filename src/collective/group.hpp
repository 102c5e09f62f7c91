// A set of PEs with a slot, and the two exchanges of small values on which all collectives are built.
//
// In an exchange, members write control messages into cells of each other's slots. No member can finish one before all
// have begun it, so nobody is ever more than one ahead, and two banks of cells are enough.
#pragma once

#include "base/memory_access.hpp"
#include "base/wait_report.hpp"
#include "collective/layout.hpp"
#include "collective/reduction.hpp"
#include "collective/slots.hpp"

namespace railshmem {

class Group {
public:
    static constexpr std::size_t control_size = 496;
    static constexpr std::size_t inbox_size = 8192;

    // `name` is that of a predefined team, or says what kind it is.
    Group(const Members& members, std::span<const int> node_of, std::uint32_t slot, const char* name = "team",
          const Stack& made = {});

    [[nodiscard]] const Members& members() const { return members_; }
    [[nodiscard]] std::size_t size() const { return static_cast<std::size_t>(members_.size); }
    [[nodiscard]] int index() const { return index_; }
    [[nodiscard]] const Layout& layout() const { return layout_; }
    [[nodiscard]] std::uint32_t slot() const { return slot_; }
    [[nodiscard]] bool shares_node(int pe, int other) const {
        return node_of_[static_cast<std::size_t>(pe)] == node_of_[static_cast<std::size_t>(other)];
    }

    // For a wait until the PE does something. `what` is such as " to join".
    [[nodiscard]] Awaited describe_wait(int pe, const char* what) const;

    // While it has non-blocking collectives, an exchange that is not one of theirs first waits for them.
    void set_has_requests(bool has_any) { store_word(&has_requests_, has_any); }

    void sync() { combine_all(nullptr, 0, reduction_by<Or, char>); }

    // Replaces up to control_size bytes with the combination of all members', which has the same bits everywhere.
    // Cost: log8(members per node) steps up and down through shared memory, and log2(nodes) messages between.
    void combine_all(void* values, std::size_t count, const Reduction& reduction);

    // The same with the members up to this one. `before` gets that of the earlier ones alone, or zeros.
    // Cost: log2(members) messages.
    void combine_prefix(void* values, void* before, std::size_t count, const Reduction& reduction);

    // Places in the slot that no exchange uses, for steps. Only a group with an enormous node has no inbox.
    [[nodiscard]] Location flag(std::size_t index) const;
    [[nodiscard]] bool has_inbox() const;
    [[nodiscard]] Location inbox() const;

private:
    struct Values;

    void begin_exchange();
    [[nodiscard]] Location cell(std::size_t index) const;
    void send(int pe, std::size_t index, const void* data, std::size_t size) const;
    [[nodiscard]] const std::byte* receive(int pe, std::size_t index) const;
    void combine_across_nodes(const Values& values) const;
    void combine_among(std::size_t span, std::size_t first_cell, const Values& values) const;

    Members members_;
    std::span<const int> node_of_;
    int index_;
    Layout layout_;
    std::uint32_t slot_;
    bool has_requests_ = false;
    std::uint64_t exchanges_ = 0;
    const char* name_;
    Stack made_;
};

}  // namespace railshmem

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
#include "collective/task.hpp"
#include "comm/context.hpp"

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
    [[nodiscard]] int node_of(int pe) const { return node_of_[static_cast<std::size_t>(pe)]; }
    [[nodiscard]] bool shares_node(int pe, int other) const { return node_of(pe) == node_of(other); }

    // Blocking calls. They first wait for the group's non-blocking collectives.

    // `collective` calls the algorithm.
    template <class Collective>
    void run(const Collective& collective) {
        if (has_requests()) [[unlikely]]
            finish_requests();
        [[maybe_unused]] const Task done = collective();
    }
    void sync() {
        run([this] { return meet(); });
    }
    void combine_all(void* values, std::size_t count, const Reduction& reduction) {
        run([&] { return combine(values, count, reduction); });
    }

    // What algorithms await.

    Task meet() { return combine(nullptr, 0, reduction_by<Or, char>); }

    // Replaces up to control_size bytes with the combination of all members', which has the same bits everywhere.
    // Cost: log8(members per node) steps up and down through shared memory, and log2(nodes) messages between.
    Task combine(void* data, std::size_t count, const Reduction& reduction);

    // The same with the members up to this one. `before` gets that of the earlier ones alone, or zeros.
    // Cost: log2(members) messages.
    Task combine_prefix(void* data, void* before, std::size_t count, const Reduction& reduction);

    // Until the word in our slot has the value, or else until the context's operations so far are complete.
    struct Wait {
        void block() const;
        bool await_ready();
        void await_suspend(Task::Handle waiting) const { group->suspension_ = *this, group->suspended_ = waiting; }
        void await_resume() const {
            if (lowers) store_word<std::uint64_t>(word, 0);
        }

        Group* group = nullptr;
        std::uint64_t* word = nullptr;
        std::uint64_t value = 0;
        int pe = -1;  // that is to write it
        const char* what = "";
        bool lowers = false;
        Context* context = nullptr;
    };
    Wait complete(Context& context) { return {.group = this, .context = &context}; }
    [[nodiscard]] FrameStack& frames() const { return frames_; }

    // For whoever runs a collective bit by bit.

    void set_has_requests(bool has_any) { store_word(&has_requests_, has_any); }
    [[nodiscard]] bool has_requests() const { return load_word(&has_requests_); }
    // Its waits then suspend it. Only the first of the next two needs no lock of the network's.
    void set_is_deferred(bool is_deferred) { is_deferred_ = is_deferred; }
    [[nodiscard]] bool lacks_word() const {
        return suspension_.word && load_word(suspension_.word) != suspension_.value;
    }
    [[nodiscard]] bool may_resume() const {
        return suspension_.word ? !lacks_word() : is_quiet(*suspension_.context, suspension_.value);
    }
    void resume() const { Task::resume(suspended_); }
    [[nodiscard]] Awaited describe_suspension() const { return describe(suspension_); }

    // Places in the slot that no exchange uses, for steps. Only a group with an enormous node has no inbox.
    [[nodiscard]] Location flag(std::size_t index) const;
    [[nodiscard]] bool has_inbox() const;
    [[nodiscard]] Location inbox() const;

private:
    struct Values;

    void finish_requests();
    [[nodiscard]] Awaited describe(const Wait& wait) const;
    [[nodiscard]] Location cell(std::size_t index) const;
    void send(int pe, std::size_t index, const void* data, std::size_t size) const;
    Wait arrival(int pe, std::size_t index);
    [[nodiscard]] const std::byte* received(std::size_t index) const;
    std::size_t tell_top(std::size_t span, std::size_t cells, const Values& values, std::byte* own) const;
    Task combine_in_tree(void* data, std::size_t count, const Reduction& reduction);
    Task combine_across_nodes(const Values& values);

    Members members_;
    std::span<const int> node_of_;
    int index_;
    Layout layout_;
    std::uint32_t slot_;
    bool has_requests_ = false;
    bool is_deferred_ = false;
    std::uint64_t exchanges_ = 0;
    mutable FrameStack frames_;
    Wait suspension_;
    Task::Handle suspended_ = nullptr;
    const char* name_;
    Stack made_;
};

}  // namespace railshmem

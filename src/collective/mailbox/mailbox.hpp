// Runs a handler at the member that an item is sent to.
//
// A mailbox belongs to one thread, and any call of that thread serves all its mailboxes. What the program sends waits
// for room. What a handler sends never waits, so nothing can deadlock; if too much of that piles up, the PE asks the
// programs of all members to pause, and goes on handling.
#pragma once

#include "collective/mailbox/channels.hpp"

namespace railshmem {

class Mailbox {
public:
    // It gets a run of items of one size.
    struct Handler {
        void (*function)(const void* items, std::size_t size, std::size_t count, int source, void* argument);
        void* argument;
    };
    // The open mailboxes of one thread.
    struct Owner {
        ThreadName thread = nullptr;
        std::vector<Mailbox*> mailboxes{};
        std::size_t full_buffers = 0;
        bool is_handling = false;
    };

    // The start of what a handle points to. Programs know its layout from railshmem/extensions.h.
    struct Front {
        // Returns false if the item has to take the whole way.
        [[gnu::always_inline]] bool add(const void* item, std::size_t size, int member) {
            has_sent = 1;
            return cursors[static_cast<unsigned>(member)].add(item, size);
        }

        unsigned quick_members = 0;  // 0 closes the quick way
        unsigned has_sent = 0;
        Cursor* cursors = nullptr;
    };

    // The group is the mailbox's own.
    Mailbox(Group group, Owner& owner, Front& front, Handler handler);
    Mailbox(const Mailbox&) = delete;
    Mailbox& operator=(const Mailbox&) = delete;
    ~Mailbox() = default;

    [[nodiscard]] std::size_t memory_size() const { return channels_.memory_size(); }
    // Collective. `offset` is that of so many zeros in the scratch segment, or 0. Returns false on all members if one
    // has none.
    bool open(std::size_t offset);
    // Collective. It drains first.
    void close();

    [[nodiscard]] const Group& group() const { return group_; }
    Group& group() { return group_; }
    [[nodiscard]] const Owner& owner() const { return owner_; }

    void send(const void* item, std::size_t size, int member);
    // Returns how many of its items were handled.
    std::size_t poll();
    void drain();

private:
    // Which buffers leave, where there is a slot.
    enum class Flush { full, when_idle, all };

    // Mailboxes of one thread on the same members are drained together, since their handlers may feed each other.
    struct Family {
        std::uint32_t round = 0;
    };

    template <class Action>
    bool any_in_family(const Action& action) const;
    [[nodiscard]] bool may_flush(std::size_t node, Flush how);
    bool flush(Flush how);
    bool handle();
    bool has_work(Flush how);
    bool serve_all(Flush how) const;
    void serve_until(Flush how, FunctionRef<bool> done, FunctionRef<Awaited> describe) const;
    void serve_during(FunctionRef<Task> collective);
    [[nodiscard]] std::optional<std::size_t> unfinished_node();
    [[nodiscard]] Awaited describe_wait_for(std::size_t node) const;

    std::vector<Cursor> cursors_;  // by member
    Front& front_;
    Group group_;
    Owner& owner_;
    Handler handler_;
    Channels channels_;
    std::deque<Outbox> outboxes_;  // by node
    std::shared_ptr<Family> family_;
    std::size_t handled_ = 0;
};

}  // namespace railshmem

// A transfer between two members, which the others take no part in.
//
// Steps follow a sync, and every flag that is raised is awaited and lowered within the same collective. So the next
// collective's sync finds all flags down, and steps need no sync after them.
#pragma once

#include "collective/group.hpp"

namespace railshmem {

class Step {
public:
    // Up to this size, data and flag travel in one message on every provider.
    static constexpr std::size_t most_in_message = 8000;

    // Both ends use the same number. A member may use it again only toward the same PEs, and only with invitations.
    Step(Group& group, std::size_t number) : group_(group), number_(number) {}

    // `to` is symmetric, and must be free on that PE. `from` may change as soon as this returns.
    Task send(int pe, std::byte* to, const std::byte* from, std::size_t size) const;
    [[nodiscard]] Group::Wait receive(int pe) const { return await(pe, arrival()); }

    // For a place that is not known to be free: the receiver invites, and the sender awaits that.
    void invite(int pe) const;
    [[nodiscard]] Group::Wait invited(int pe) const { return await(pe, invitation()); }

    // Sends to `target`, and gets as much from `origin` in its place, through the group's inbox. This is for data
    // that has no place to land in the program's buffers, and takes a round trip for each message.
    Task replace_through_inbox(int target, int origin, std::span<std::byte> data) const;

    [[nodiscard]] FrameStack& frames() const { return group_.frames(); }

private:
    [[nodiscard]] Location arrival() const { return group_.flag(2 * number_); }
    [[nodiscard]] Location invitation() const { return group_.flag(2 * number_ + 1); }
    [[nodiscard]] Group::Wait await(int pe, Location flag) const;

    Group& group_;
    std::size_t number_;
};

}  // namespace railshmem

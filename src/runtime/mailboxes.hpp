// This PE's mailboxes, and the part of its scratch segment that their channels take.
#pragma once

#include "collective/mailbox/mailbox.hpp"
#include "collective/teams.hpp"
#include "launch/launcher.hpp"
#include "memory/allocator.hpp"

namespace railshmem {

class Mailboxes {
public:
    // What a handle points to. It stays when the mailbox is destroyed, so that its use can be told.
    struct Handle {
        Mailbox::Front front{};
        std::unique_ptr<Mailbox> mailbox{};
        std::size_t offset = 0;
        void (*function)() = nullptr;  // the program's
        void* argument = nullptr;
    };

    // It is the same on all PEs of a host, and costs memory only where it is used.
    static std::size_t room_for(const Launcher& launcher);

    Mailboxes(Teams& teams, std::size_t offset, std::size_t room) : teams_(teams), offset_(offset), allocator_(room) {}

    // Collective over the team. The handler's argument is the handle. Null on all members if one has no room.
    Handle* create(Team& team, decltype(Mailbox::Handler::function) handler);
    void destroy(Handle& handle);
    // For the race detector, after a drain.
    static void observe_drain(Handle& handle);
    // Those that this thread has left open, as the job ends.
    void destroy_own();

private:
    void release(Handle& handle);

    Teams& teams_;
    std::size_t offset_;
    std::mutex mutex_;
    Allocator allocator_;
    std::map<ThreadName, Mailbox::Owner> owners_;
    std::deque<Handle> handles_;
    std::deque<Handle*> destroyed_;  // oldest first
};

}  // namespace railshmem

#include "runtime/mailboxes.hpp"

#include "collective/check.hpp"

namespace railshmem {

// A mailbox takes up to 4.3 MiB, or 136 KiB for each host.
std::size_t Mailboxes::room_for(const Launcher& launcher) {
    const std::size_t local_pes = launcher.local_pes().size();
    const std::size_t hosts = static_cast<std::size_t>(launcher.pes()) / local_pes;
    return std::max<std::size_t>(64, 2 * hosts) << 20;
}

Mailboxes::Handle* Mailboxes::create(Team& team, decltype(Mailbox::Handler::function) handler) {
    check_call(team.group);
    std::optional<Group> group = teams_.duplicate(team, "mailbox");
    if (!group) return nullptr;
    std::unique_lock lock(mutex_);
    const bool reuses = destroyed_.size() >= 256 && !checks_collectives;
    Handle& handle = reuses ? *destroyed_.front() : handles_.emplace_back();
    if (reuses) destroyed_.pop_front();
    Mailbox::Owner& owner = owners_.try_emplace(this_thread(), Mailbox::Owner{this_thread()}).first->second;
    handle.mailbox =
        std::make_unique<Mailbox>(std::move(*group), owner, handle.front, Mailbox::Handler{handler, &handle});
    const auto place = allocator_.allocate(round_up(handle.mailbox->memory_size(), page_size()), page_size());
    handle.offset = place ? offset_ + *place : 0;
    lock.unlock();
    if (!handle.mailbox->open(handle.offset)) return release(handle), nullptr;
    handle.front.quick_members = checks_collectives ? 0 : static_cast<unsigned>(team.group.size());
    return &handle;
}

// The end of a drain follows the handlers of all members, which have run since they arrived.
void Mailboxes::observe_drain(Handle& handle) {
    Group& group = handle.mailbox->group();
    if (routes.observer) observe_as_sync(group, [&] { group.sync(); });
}

void Mailboxes::destroy(Handle& handle) {
    handle.mailbox->close();
    observe_drain(handle);
    release(handle);
}

void Mailboxes::destroy_own() {
    for (std::unique_lock lock(mutex_);; lock.lock()) {
        const std::vector<Mailbox*>& open = owners_[this_thread()].mailboxes;
        if (open.empty()) return;
        Handle& oldest = *std::find_if(handles_.begin(), handles_.end(),
                                       [&](const Handle& handle) { return handle.mailbox.get() == open.front(); });
        lock.unlock();
        destroy(oldest);
    }
}

void Mailboxes::release(Handle& handle) {
    const std::uint32_t slot = handle.mailbox->group().slot();
    if (handle.offset != 0)
        discard_pages({routes.segments[scratch_segment].base + handle.offset,
                       round_up(handle.mailbox->memory_size(), page_size())});
    handle.mailbox.reset();
    teams_.slots().release(slot);
    const std::lock_guard lock(mutex_);
    if (handle.offset != 0) allocator_.free(handle.offset - offset_);
    destroyed_.push_back(&(handle = {}));
}

}  // namespace railshmem

// Mailboxes.
#include "api/team_handles.hpp"
#include "comm/wait.hpp"

using namespace railshmem;

namespace {

using MailboxHandle = Mailboxes::Handle;
static_assert(SHMEMX_MAILBOX_MAX_SIZE == parcel::largest_item);
static_assert(sizeof(railshmem_mailbox) == sizeof(Mailbox::Front) &&
              offsetof(railshmem_mailbox, has_sent_) == offsetof(Mailbox::Front, has_sent));
static_assert(sizeof(railshmem_mailbox_cursor) == sizeof(Cursor) &&
              offsetof(railshmem_mailbox_cursor, end_) == offsetof(Cursor, end) &&
              offsetof(railshmem_mailbox_cursor, size_) == offsetof(Cursor, size));

template <bool is_bulk>
void call_handler(const void* items, size_t size, size_t count, int source, void* of) {
    const MailboxHandle& handle = *static_cast<const MailboxHandle*>(of);
    const char* routine = current_call.routine;
    if (routes.observer) [[unlikely]]
        routes.observer->handles_items(handle.mailbox->group().members().world_pe(source));
    is_in_handler = true;
    if constexpr (is_bulk) {
        reinterpret_cast<shmemx_mailbox_bulk_handler_t>(handle.function)(items, size, count, source, handle.argument);
    } else {
        const auto handler = reinterpret_cast<shmemx_mailbox_handler_t>(handle.function);
        void* argument = handle.argument;
        for (const auto* item = static_cast<const char*>(items); count > 0; --count, item += size)
            handler(item, size, source, argument);
    }
    is_in_handler = false;
    current_call.routine = routine;
}

template <bool is_bulk, class Function>
int create_mailbox(shmem_team_t team, Function handler, void* argument, shmemx_mailbox_t* mailbox) {
    refuse_in_handler();
    *given(mailbox) = SHMEMX_MAILBOX_INVALID;
    if (!handler) fail("the handler is NULL. Pass the function that is to get the items.");
    Team* parent = team_of(team);
    MailboxHandle* handle =
        parent ? ending_job_on_error([&] { return runtime().mailboxes().create(*parent, call_handler<is_bulk>); })
               : nullptr;
    if (!handle) return -1;
    handle->function = reinterpret_cast<void (*)()>(handler);
    handle->argument = argument;
    *mailbox = reinterpret_cast<shmemx_mailbox_t>(handle);
    return 0;
}

MailboxHandle& checked_mailbox(shmemx_mailbox_t mailbox) {
    check_initialized();
    auto* handle = reinterpret_cast<MailboxHandle*>(mailbox);
    if (!handle) fail("the mailbox is SHMEMX_MAILBOX_INVALID. Check the result of the call that was to create it.");
    if (!handle->mailbox)
        fail("the mailbox was destroyed. Call shmemx_mailbox_destroy only after its last use, and once.");
    if (handle->mailbox->owner().thread != this_thread())
        fail("the mailbox belongs to the thread that created it. Give each thread that sends a mailbox of its own.");
    return *handle;
}

[[gnu::noinline]] void send_item(shmemx_mailbox_t handle, const void* item, size_t size, int pe) {
    Mailbox& mailbox = *checked_mailbox(handle).mailbox;
    const int members = mailbox.group().members().size;
    if (pe < 0 || pe >= members) fail_for_pe(pe, members);
    if (size > parcel::largest_item)
        fail("the item has ", size, " bytes, and the limit is SHMEMX_MAILBOX_MAX_SIZE, ", parcel::largest_item,
             ". Send it in parts, or put it and send a notice.");
    check_array(item, size, "the item");
    if (size > 0) check_on_host(item);
    if (routes.observer) routes.observer->sends_item({item, size}, mailbox.group().members().world_pe(pe));
    ending_job_on_error([&] { mailbox.send(item, size, pe); });
}

}  // namespace

ROUTINE(int, shmemx_mailbox_create,
        (shmem_team_t team, shmemx_mailbox_handler_t handler, void* argument, shmemx_mailbox_t* mailbox)) {
    return ENTER(), create_mailbox<false>(team, handler, argument, mailbox);
}

ROUTINE(int, shmemx_mailbox_create_bulk,
        (shmem_team_t team, shmemx_mailbox_bulk_handler_t handler, void* argument, shmemx_mailbox_t* mailbox)) {
    return ENTER(), create_mailbox<true>(team, handler, argument, mailbox);
}

ROUTINE(void, shmemx_mailbox_send, (shmemx_mailbox_t mailbox, const void* item, size_t size, int pe)) {
    NAME_ROUTINE();  // Items are counted as they leave.
    auto* front = reinterpret_cast<Mailbox::Front*>(mailbox);
    if (!front || static_cast<unsigned>(pe) >= front->quick_members || !front->add(item, size, pe)) [[unlikely]]
        send_item(mailbox, item, size, pe);
}

ROUTINE(size_t, shmemx_mailbox_poll, (shmemx_mailbox_t mailbox)) {
    ENTER();
    refuse_in_handler();
    const size_t count = ending_job_on_error([&] { return checked_mailbox(mailbox).mailbox->poll(); });
    note_test(mailbox, count > 0, [] { return Awaited{"an item of a mailbox", -1, Awaited::Kind::mailbox}; });
    return count;
}

ROUTINE(void, shmemx_mailbox_drain, (shmemx_mailbox_t mailbox)) {
    ENTER();
    refuse_in_handler();
    ending_job_on_error([&] {
        checked_mailbox(mailbox).mailbox->drain();
        Mailboxes::observe_drain(checked_mailbox(mailbox));
    });
}

ROUTINE(void, shmemx_mailbox_destroy, (shmemx_mailbox_t mailbox)) {
    ENTER();
    refuse_in_handler();
    if (mailbox != SHMEMX_MAILBOX_INVALID)
        ending_job_on_error([&] { runtime().mailboxes().destroy(checked_mailbox(mailbox)); });
}

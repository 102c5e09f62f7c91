// The routines whose calls need more than a count and a time.
#include <shmemx.h>

#include <map>
#include <numeric>
#include <span>

#include "profile/recorder.hpp"

using railshmem::profile::Call;
using railshmem::profile::recorder;

namespace {

template <class Exchange>
int record_exchange(const void* address, const char* routine, shmem_team_t team, const size_t* counts, size_t width,
                    const Exchange& exchange) {
    const std::span blocks(counts, counts ? static_cast<size_t>(std::max(pshmem_team_n_pes(team), 0)) : 0);
    const Call call(address, routine, width * std::accumulate(blocks.begin(), blocks.end(), size_t{0}));
    for (size_t member = 0; member < blocks.size() && call.site(); ++member)
        if (blocks[member] > 0)
            Call::add_traffic(pshmem_team_translate_pe(team, static_cast<int>(member), SHMEM_TEAM_WORLD),
                              width * blocks[member]);
    return exchange();
}

// The PEs of the members of each mailbox of this thread. A handle that comes again replaces its entry.
std::vector<int>& members_of(shmemx_mailbox_t mailbox) {
    // It is never destroyed, since the library finalizes after the program's destructors.
    thread_local auto* const all = new std::map<shmemx_mailbox_t, std::vector<int>>;
    return (*all)[mailbox];
}

int note_mailbox(int result, shmem_team_t team, const shmemx_mailbox_t* mailbox) {
    if (result != 0) return result;
    (*mailbox)->quick_members_ = 0;  // so that shmemx.hpp calls us
    std::vector<int>& pes = members_of(*mailbox) = {};
    for (int member = 0; member < pshmem_team_n_pes(team); ++member)
        pes.push_back(pshmem_team_translate_pe(team, member, SHMEM_TEAM_WORLD));
    return result;
}

}  // namespace

#pragma GCC visibility push(default)

extern "C" int shmemx_exchange(shmem_team_t team, void* dest, size_t capacity, size_t* received, const void* source,
                               const size_t* counts, const size_t* offsets, size_t width) {
    return record_exchange(__builtin_return_address(0), __func__, team, counts, width, [&] {
        return pshmemx_exchange(team, dest, capacity, received, source, counts, offsets, width);
    });
}

extern "C" int shmemx_exchange_nb(shmem_team_t team, void* dest, size_t capacity, size_t* received, const void* source,
                                  const size_t* counts, const size_t* offsets, size_t width, shmemx_req_h* request) {
    return record_exchange(__builtin_return_address(0), __func__, team, counts, width, [&] {
        return pshmemx_exchange_nb(team, dest, capacity, received, source, counts, offsets, width, request);
    });
}

extern "C" int shmemx_mailbox_create(shmem_team_t team, shmemx_mailbox_handler_t handler, void* argument,
                                     shmemx_mailbox_t* mailbox) {
    const Call call(__builtin_return_address(0), __func__);
    return note_mailbox(pshmemx_mailbox_create(team, handler, argument, mailbox), team, mailbox);
}

extern "C" int shmemx_mailbox_create_bulk(shmem_team_t team, shmemx_mailbox_bulk_handler_t handler, void* argument,
                                          shmemx_mailbox_t* mailbox) {
    const Call call(__builtin_return_address(0), __func__);
    return note_mailbox(pshmemx_mailbox_create_bulk(team, handler, argument, mailbox), team, mailbox);
}

extern "C" void shmemx_mailbox_send(shmemx_mailbox_t mailbox, const void* item, size_t size, int pe) {
    const std::vector<int>& pes = members_of(mailbox);
    const Call call(__builtin_return_address(0), __func__, size,
                    static_cast<size_t>(pe) < pes.size() ? pes[static_cast<size_t>(pe)] : -1);
    pshmemx_mailbox_send(mailbox, item, size, pe);
}

extern "C" void shmem_set_lock(long* lock) {
    const Call call(__builtin_return_address(0), __func__);
    recorder().locks.asks(lock, call.site());
    pshmem_set_lock(lock);
    recorder().locks.holds(lock, call.site());
}

extern "C" int shmem_test_lock(long* lock) {
    const Call call(__builtin_return_address(0), __func__);
    const int is_taken = pshmem_test_lock(lock);
    if (!is_taken) recorder().locks.holds(lock, call.site());
    return is_taken;
}

extern "C" void shmem_clear_lock(long* lock) {
    const Call call(__builtin_return_address(0), __func__);
    pshmem_clear_lock(lock);
    recorder().locks.leaves(lock);
}

// It is not recorded, since it writes the profile.
extern "C" void shmem_finalize() {
    railshmem::profile::is_in_call = true;
    pshmem_finalize();
    railshmem::profile::is_in_call = false;
}

extern "C" void shmem_pcontrol(int level, ...) { recorder().is_on = level > 0 && recorder().pes > 0; }

#pragma GCC visibility pop

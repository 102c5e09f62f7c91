// What the strict fabric pretends to be, and the FI_STRICT_* variables that choose it.
#pragma once

#include <concepts>
#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <string_view>

namespace strict {

enum class Atomics {
    none,
    coherent,    // with the instructions that the target's own threads use
    incoherent,  // read, pause, write: they exclude only those of the same domain
};

struct Profile {
    std::string_view name;
    const char* provider;          // the name that libfabric's core knows us by
    const char* core = nullptr;    // what a utility provider claims to lie on
    const char* fabric = nullptr;  // the subnet if there is none
    int needed_mr_mode = 0;
    int optional_mr_mode = 0;  // demanded of whoever offers it
    std::uint64_t mode = 0;
    std::uint64_t orders = 0;  // kept only for whoever asks
    std::size_t key_size = 4;
    Atomics atomics = Atomics::none;
    std::size_t transfer_size = 64 << 10;  // max_msg_size
    std::size_t send_size = transfer_size;
    std::size_t queue_size = 64;  // operations in flight, and posted receives
    std::size_t counters = 16;    // of one domain
    std::size_t regions = 1024;
    std::size_t write_unit = 8;  // a write lands in pieces, cut at any multiple of this
    std::size_t inject_size = 0;
    std::size_t region_size = SIZE_MAX;
    bool has_ip_address = true;
    bool acknowledges_early = false;       // a write completes as it arrives, and lands before whatever comes behind it
    bool holds_for_more = false;           // a post with FI_MORE leaves only with a later one, or at a refusal
    bool charges_for_fetches = false;      // that ask for delivery
    bool sizes_queue_by_universe = false;  // as rxm does, on a device with a small limit
    bool matches_in_hardware = false;      // unless FI_CXI_RX_MATCH_MODE says otherwise
    bool repeats_writes = false;
    bool overruns = false;  // nothing protects a completion queue
    bool needs_initiator_address = false;
    bool is_cxi = false;           // it caches fetches, spins for counters, and takes descriptors only if it is told to
    bool is_efa = false;           // it has options, errors of no operation, and packets for each entry of its queues
    bool never_rearms = false;     // its queue's descriptor, unless fi_cq_sread is called
    std::size_t copied_read = 0;   // the CPU copies the data of a read that is no longer
    std::size_t endpoints = 1;     // ep_cnt
    bool reaches_devices = false;  // FI_HMEM, with the imitated driver
};

// Null if FI_STRICT_PROFILE is not set, which leaves libfabric as it was.
const Profile* chosen_profile();
inline const Profile& profile() { return *chosen_profile(); }

// Whether libfabric's own variables allow an endpoint. It aborts on those that would fail only in a large job.
bool can_enable();

// Whether FI_STRICT_LACKS names it: "srq", or "p2p".
bool lacks(std::string_view feature);

// Whether FI_STRICT_BREAK names this rule of libfabric's: "writes", "reads", "atomics" or "delivery".
bool breaks(std::string_view rule);

// Whether rxm would ask this device for a shared receive queue that it lacks.
bool is_hidden();

// Differs between PEs and between calls, and follows FI_STRICT_SEED.
std::uint64_t next_seed();

// Whether this is the call that FI_STRICT_FAIL names, on the PE that FI_STRICT_FAIL_RANK names, and
// FI_STRICT_FAIL_AFTER such calls have gone well.
bool fails(std::string_view call);

// A piece of a message.
struct Part {
    Part(const char* words) : text(words) {}
    Part(std::integral auto value) : number(static_cast<long long>(value)) {}

    const char* text = nullptr;
    long long number = 0;
};

[[noreturn]] void abort_with(std::initializer_list<Part> reason);

template <class... Parts>
void require(bool kept, Parts... reason) {
    if (!kept) abort_with({reason...});
}

}  // namespace strict

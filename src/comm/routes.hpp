// How to reach each PE: by loads and stores, or over the network.
#pragma once

#include "base/error.hpp"
#include "base/wait_report.hpp"
#include "device/devices.hpp"
#include "memory/segments.hpp"

namespace railshmem {

class BlockRegister;
class Delayer;
class ExtraMemory;
class Network;
class Observer;

// All zeros outside init and finalize, so that the range check of a fast path also catches a call before init.
struct Routes {
    // The same as `pes`, or 0 to close the quick ways: under SHMEM_CHECK, and for atomics also where the CPU's would
    // not exclude the NIC's.
    unsigned quick_pes = 0;
    unsigned pes_for_atomics = 0;
    Segments segments{};
    std::array<std::byte* const*, segment_count> bases{};  // by PE; null where its segment is not mapped here
    Network* network = nullptr;
    int me = 0;
    unsigned pes = 0;
    bool are_variables_far = false;  // even the neighbours' are reached over the network
    ExtraMemory* extra = nullptr;
    std::array<const BlockRegister*, 2> blocks{};  // under SHMEM_CHECK: the heap's, and the device heap's
    Delayer* delayer = nullptr;                    // under SHMEM_CHECK=strict
    Observer* observer = nullptr;                  // under SHMEM_CHECK=races
};

// The fast paths find this without a pointer to follow.
alignas(64) inline constinit Routes routes;

// Where a PE's symmetric bytes are in this process. Null if they are elsewhere, or if anything is amiss.
[[gnu::always_inline]] inline std::byte* reach(const void* address, std::size_t size, int pe,
                                               unsigned pes = routes.pes) {
    if (static_cast<unsigned>(pe) >= pes) [[unlikely]]
        return nullptr;
#pragma GCC unroll 2
    for (const Segment segment : {heap_segment, data_segment}) {
        const std::size_t offset = routes.segments[segment].offset_of(address);
        if (routes.segments[segment].covers(offset, size)) [[likely]] {
            std::byte* base = routes.bases[segment][pe];
            return base ? base + offset : nullptr;
        }
    }
    return nullptr;
}

// Whether the bytes are some, and lie in the heap of a PE, and the quick ways are open.
[[gnu::always_inline]] inline bool is_in_heap(const void* address, std::size_t size, int pe) {
    const Extent& heap = routes.segments[heap_segment];
    const std::size_t offset = heap.offset_of(address);
    return static_cast<unsigned>(pe) < routes.quick_pes && size - 1 < heap.size && offset <= heap.size - size;
}
inline Location in_heap(const void* address) {
    return Location::at(heap_segment, routes.segments[heap_segment].offset_of(address));
}

inline bool is_mapped(int pe) { return routes.bases[heap_segment][pe] != nullptr; }

inline bool is_symmetric(const void* address, std::size_t size) {
    return routes.segments[heap_segment].holds(address, size) || routes.segments[data_segment].holds(address, size);
}

// Whether the bytes are among the executable's constants, which are the same on every PE and so are read here.
bool is_constant(const void* address, std::size_t size);

// These end the job with a message that names the value.
[[noreturn]] void fail_for_pe(int pe, int pes);
[[noreturn]] void fail_for_address(const void* address, std::size_t size);
[[noreturn]] void fail_for_no_init();
[[noreturn]] void fail_for_destroyed_context();

[[noreturn]] void fail_for_null(const char* what);

// For a pointer of the program's that is about to be followed. It returns the pointer.
template <class T>
T* given(T* pointer, const char* what = "the place for the result") {
    if (!pointer) [[unlikely]]
        fail_for_null(what);
    return pointer;
}

void refuse_device_memory(const void* address);
inline void check_on_host(const void* address) {
    if (may_have_devices()) [[unlikely]]
        refuse_device_memory(address);
}

// For symmetric bytes of any kind.
Location locate_anywhere(const void* address, std::size_t size);
// For bytes that are in none of the first segments. It ends the job unless they are in an extra heap of the host's.
[[gnu::cold]] Location locate_extra(const void* address, std::size_t size);

SymmetricWord name_word(const void* address);

void check_in_blocks(const void* address, std::size_t size);
// Under SHMEM_CHECK, bytes that start in a heap must lie within one live block.
inline void check_block(const void* address, std::size_t size) {
    if (routes.blocks[0]) [[unlikely]]
        check_in_blocks(address, size);
}

// For an array of a collective.
inline void check_array(const void* address, std::size_t size, const char* what) {
    if (size > 0) check_block(given(address, what), size);
}

inline void check_initialized() {
    if (routes.pes == 0) [[unlikely]]
        fail_for_no_init();
}

inline void check_pe(int pe) {
    if (static_cast<unsigned>(pe) >= routes.pes) [[unlikely]]
        fail_for_pe(pe, static_cast<int>(routes.pes));
}

// For symmetric bytes that the CPU is to touch.
inline Location locate(const void* address, std::size_t size) {
#pragma GCC unroll 2
    for (const Segment segment : {heap_segment, data_segment})
        if (routes.segments[segment].holds(address, size))
            return Location::at(segment, routes.segments[segment].offset_of(address));
    return locate_extra(address, size);
}

inline void check_alignment(const void* address, Location location, std::size_t size) {
    if ((location.offset() & (size - 1)) != 0) [[unlikely]]
        fail("address ", Address{address}, " is not a multiple of ", size, ", as an atomic needs. Align the variable.");
}

// A count that overflows becomes a size that no segment holds.
constexpr std::size_t times(std::size_t count, std::size_t size) {
    std::size_t product = 0;
    return __builtin_mul_overflow(count, size, &product) ? SIZE_MAX : product;
}

}  // namespace railshmem

// A context, and the operations on it. Each takes the same-host route inline, and leaves the rest, errors included,
// to context.cpp or far_atomics.cpp. PEs are numbered as in the whole job.
#pragma once

#include <atomic>

#include "base/memory_access.hpp"
#include "comm/members.hpp"
#include "comm/routes.hpp"
#include "network/operations.hpp"

namespace railshmem {

class Delays;

// One that is destroyed, or does not exist yet, has no members.
struct Context {
    StreamSet* streams = nullptr;  // null in a job with no network
    Members members;
    void* team = nullptr;          // its handle
    Delays* delays = nullptr;      // under SHMEM_CHECK=strict, for the program's contexts
    bool is_plain = false;         // it is alive, has no streams, and is neither delayed nor observed
    std::uint8_t observed_as = 0;  // under SHMEM_CHECK=races, for the program's contexts
};

inline void check_alive(const Context& context) {
    if (context.members.size == 0) [[unlikely]]
        fail_for_destroyed_context();
}

inline constinit Context default_context;
// The library's own: one for the small messages of collectives, and two for their data, for locks, and for carrying out
// what has been observed.
inline constinit Context control_context;
inline constinit Context bulk_context;
inline constinit Context other_bulk_context;

// Translates a PE number of the context's team.
[[gnu::always_inline]] inline int world_pe(const Context& context, int pe) {
    if (&context == &default_context) return pe;
    if (static_cast<unsigned>(pe) >= static_cast<unsigned>(context.members.size)) [[unlikely]]
        fail_for_pe(pe, context.members.size);
    return context.members.world_pe(pe);
}

// Whether a call returns only when its local buffer is done with.
enum class Blocking : bool { no, yes };

// `count` blocks of `block` elements. Strides are in elements, from the start of one block to the start of the next.
struct Strides {
    std::size_t element_size;
    std::ptrdiff_t to;
    std::ptrdiff_t from;
    std::size_t block;
    std::size_t count;
};

// The value is passed in a register, so that the fast path needs no stack frame.
void put_word_far(Context& context, void* to, std::uint64_t bits, std::size_t size, int pe);
std::uint64_t get_word_far(Context& context, const void* from, std::size_t size, int pe);
void update_far(Context& context, void* target, AtomicOp op, std::uint8_t size, std::uint64_t operand, int pe);
void signal_far(Context& context, std::uint64_t* target, AtomicOp op, std::uint64_t operand, int pe);
void fetch_far(Context& context, void* target, const Atomic& atomic, void* result, int pe, Blocking blocking);

// It fetches unless `result` is null.
void compound_far(Context& context, void* target, const Atomic& atomic, void* result, int pe, Blocking blocking);

void put(Context& context, void* to, const void* from, std::size_t size, int pe, Blocking blocking);
void get(Context& context, void* to, const void* from, std::size_t size, int pe, Blocking blocking);
void put_strided(Context& context, void* to, const void* from, const Strides& strides, int pe);
void get_strided(Context& context, void* to, const void* from, const Strides& strides, int pe);
void put_signal(Context& context, void* to, const void* from, std::size_t size, std::uint64_t* signal,
                const Atomic& update, int pe, Blocking blocking);

// Stores a word in the scratch segment or in a pSync, after some bytes. It is sent at once, and never waited for.
void send_control(int pe, Location to, const void* from, std::size_t size, Location flag, std::uint64_t value);

[[gnu::always_inline]] inline bool is_far_heap_word(const void* address, std::size_t size, int pe) {
    return is_in_heap(address, size, pe) && !is_mapped(pe) && (in_heap(address).bits & (size - 1)) == 0;
}

template <class T>
[[gnu::always_inline]] inline void put_element(Context& context, T* to, T value, int pe) {
    if constexpr (sizeof(T) > 8) {
        put(context, to, &value, sizeof value, pe, Blocking::yes);
    } else {
        std::uint64_t bits = 0;
        std::memcpy(&bits, &value, sizeof value);
        // A word of the heap is the commonest put of all, on either route.
        const Extent& heap = routes.segments[heap_segment];
        if (const std::size_t offset = heap.offset_of(to); sizeof value == sizeof bits &&
                                                           static_cast<unsigned>(pe) < routes.quick_pes &&
                                                           offset <= heap.size - sizeof bits) [[likely]] {
            if (std::byte* base = routes.bases[heap_segment][static_cast<unsigned>(pe)]) [[likely]]
                return store_word(reinterpret_cast<T*>(base + offset), value);
            return network::put_word(*context.streams, bits, static_cast<unsigned>(pe),
                                     Location::at(heap_segment, offset));
        }
        if (std::byte* there = reach(to, sizeof value, pe, routes.quick_pes)) [[likely]]
            return store_word(reinterpret_cast<T*>(there), value);
        put_word_far(context, to, bits, sizeof value, pe);
    }
}

template <class T>
[[gnu::always_inline]] inline T get_element(Context& context, const T* from, int pe) {
    T value;
    if constexpr (sizeof(T) > 8) {
        get(context, &value, from, sizeof value, pe, Blocking::yes);
    } else if (const std::byte* there = reach(from, sizeof value, pe, routes.quick_pes)) [[likely]] {
        return load_word(reinterpret_cast<const T*>(there));
    } else {
        const std::uint64_t bits = get_word_far(context, from, sizeof value, pe);
        std::memcpy(&value, &bits, sizeof value);
    }
    return value;
}

template <class Word>
[[gnu::always_inline]] inline void update(Context& context, Word* target, AtomicOp op, Word operand, int pe) {
    if (std::byte* there = reach(target, sizeof(Word), pe, routes.pes_for_atomics)) [[likely]]
        apply_atomic<Word>(there, op, false, operand, 0);
    else
        update_far(context, target, op, sizeof(Word), operand, pe);
}

// An update that someone is taken to be waiting for.
inline void send_signal(Context& context, std::uint64_t* target, AtomicOp op, std::uint64_t operand, int pe) {
    if (std::byte* there = reach(target, sizeof *target, pe, routes.pes_for_atomics)) [[likely]]
        apply_atomic<std::uint64_t>(there, op, false, operand, 0);
    else
        signal_far(context, target, op, operand, pe);
}

template <class Word>
[[gnu::noinline]] Word fetch_word_far(Context& context, Word* target, AtomicOp op, Word operand, Word expected,
                                      int pe) {
    Word old = 0;
    const Atomic atomic{op, sizeof(Word), operand, expected};
    if (is_far_heap_word(target, sizeof(Word), pe)) [[likely]]
        network::atomic(*context.streams, pe, in_heap(target), atomic, &old, Wait::yes);
    else
        fetch_far(context, target, atomic, &old, pe, Blocking::yes);
    return old;
}

template <class Word>
[[gnu::always_inline]] inline Word fetch(Context& context, Word* target, AtomicOp op, Word operand, Word expected,
                                         int pe) {
    if (std::byte* there = reach(target, sizeof(Word), pe, routes.pes_for_atomics)) [[likely]]
        return apply_atomic(there, op, true, operand, expected);
    return fetch_word_far(context, target, op, operand, expected, pe);
}

// In these two, `result` holds the old value after a quiet. The second is for all operations on a word but
// compare-and-swap, whose arguments do not fit the registers.
void fetch_later(Context& context, void* result, void* target, const Atomic& atomic, int pe);
void fetch_word_later(Context& context, void* result, void* target, std::uint64_t operand, int pe, AtomicOp op);

void fence_far(Context& context);
void quiet_far(Context& context, int pe = -1);

inline void fence(Context& context) {
    order_stores<std::memory_order_acq_rel>();
    if (!context.is_plain) fence_far(context);
}

inline void quiet(Context& context) {
    order_stores<std::memory_order_seq_cst>();
    if (!context.is_plain) quiet_far(context);
}

// A quiet of one of the library's contexts that does not wait. The second takes what the first has returned.
std::uint64_t begin_quiet(Context& context);
bool is_quiet(Context& context, std::uint64_t mark);

// Starts or ends a session in which small operations may be held back and sent together.
void set_batch_session(Context& context, bool is_on);

// Sends what is held back.
void flush(Context& context);
// The same for the batches that this thread opened, on any context.
void send_own_batches();

}  // namespace railshmem

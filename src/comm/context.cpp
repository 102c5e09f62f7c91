#include "comm/context.hpp"

#include "comm/delays.hpp"
#include "comm/extra_memory.hpp"
#include "comm/extra_operations.hpp"
#include "comm/far.hpp"
#include "comm/observer.hpp"
#include "comm/wait.hpp"
#include "memory/executable.hpp"
#include "network/network.hpp"
#include "node/bulk_copy.hpp"

namespace railshmem {
namespace {

// What goes to a neighbour over the network is waited for, since a fence could not keep a later store behind it.
void keep_in_order(Context& context, int pe) {
    if (is_mapped(pe)) [[unlikely]]
        network::quiet(*context.streams, pe);
}

// The bytes that strided blocks span, which start before the first block if the stride is negative.
struct Span {
    std::ptrdiff_t start;
    std::size_t size;
};

Span span_of(const Strides& strides, std::ptrdiff_t stride) {
    const std::size_t step = stride < 0 ? -static_cast<std::size_t>(stride) : static_cast<std::size_t>(stride);
    const std::size_t to_last = times(times(strides.count - 1, step), strides.element_size);
    const std::size_t block = times(strides.block, strides.element_size);
    if (to_last > PTRDIFF_MAX || block > PTRDIFF_MAX) return {0, SIZE_MAX};
    return {stride < 0 ? -static_cast<std::ptrdiff_t>(to_last) : 0, to_last + block};
}

template <class Size>
void copy_blocks(std::byte* to, const std::byte* from, const Strides& strides, Size size) {
    const auto element = static_cast<std::ptrdiff_t>(strides.element_size);
    const std::ptrdiff_t to_step = strides.to * element;
    const std::ptrdiff_t from_step = strides.from * element;
#pragma GCC unroll 4
    for (std::size_t left = strides.count; left > 0; --left, to += to_step, from += from_step)
        std::memmove(to, from, size);
}

void copy_strided(std::byte* to, const std::byte* from, const Strides& strides) {
    switch (const std::size_t size = strides.block * strides.element_size) {
        case 1: return copy_blocks(to, from, strides, std::integral_constant<std::size_t, 1>());
        case 2: return copy_blocks(to, from, strides, std::integral_constant<std::size_t, 2>());
        case 4: return copy_blocks(to, from, strides, std::integral_constant<std::size_t, 4>());
        case 8: return copy_blocks(to, from, strides, std::integral_constant<std::size_t, 8>());
        case 16: return copy_blocks(to, from, strides, std::integral_constant<std::size_t, 16>());
        default: return copy_blocks(to, from, strides, size);
    }
}

bool is_contiguous(const Strides& strides) {
    return strides.count == 0 || strides.block == 0 ||
           (strides.to == strides.from && static_cast<std::size_t>(strides.to) == strides.block);
}

std::size_t total_size(const Strides& strides) {
    return times(times(strides.block, strides.count), strides.element_size);
}

Blocks blocks_of(const Strides& strides, std::ptrdiff_t local, std::ptrdiff_t remote) {
    const auto element = static_cast<std::ptrdiff_t>(strides.element_size);
    return {strides.block * strides.element_size, strides.count, local * element, remote * element};
}

// Under SHMEM_CHECK. A call that is held back must be refused now, while its line is known.
void check_transfer(const void* remote, Span there, const void* local, Span here, int pe) {
    check_pe(pe);
    if (there.size == 0) return;
    check_in_blocks(static_cast<const std::byte*>(remote) + there.start, there.size);
    check_in_blocks(static_cast<const std::byte*>(local) + here.start, here.size);
    locate_anywhere(static_cast<const std::byte*>(remote) + there.start, there.size);
}

// For a call that touches a GPU or an extra heap. The remote blocks lie in `span`, counted from the first.
[[gnu::noinline]] void move(Context& context, Direction direction, const void* local, const void* remote, Blocks blocks,
                            Span span, Gpu* gpu, int pe, Blocking blocking) {
    check_pe(pe);
    if (blocks.size == 0) return;
    Transfer transfer{direction, static_cast<std::byte*>(const_cast<void*>(local)), {}, blocks};
    auto* first = static_cast<std::byte*>(const_cast<void*>(remote));
    if (direction == inward && is_constant(first + span.start, span.size))
        return routes.extra->copy(gpu, transfer.rows(first));
    transfer.remote = locate_anywhere(first + span.start, span.size) + static_cast<std::size_t>(-span.start);
    move_extra(context, transfer, gpu, pe, blocking);
}

void put_far(Context& context, void* to, const void* from, std::size_t size, int pe, Blocking blocking) {
    if (size == 0) return check_pe(pe);
    if (!is_symmetric(to, size)) return move(context, outward, from, to, {size}, {0, size}, nullptr, pe, blocking);
    const Location location = locate_far(to, size, pe);
    network::put(*context.streams, pe, location, from, size, wait_of(blocking));
    keep_in_order(context, pe);
}

void get_far(Context& context, void* to, const void* from, std::size_t size, int pe, Blocking blocking) {
    check_pe(pe);
    if (size == 0) return;
    if (!is_symmetric(from, size))
        return is_constant(from, size) ? copy_bytes(to, from, size)
                                       : move(context, inward, to, from, {size}, {0, size}, nullptr, pe, blocking);
    const Location location = locate_far(from, size, pe);
    network::get(*context.streams, to, location, size, pe, wait_of(blocking));
}

[[gnu::noinline]] void put_otherwise(Context& context, void* to, const void* from, std::size_t size, int pe,
                                     Blocking blocking) {
    if (size > 0) given(from, "the source");
    if (routes.blocks[0]) [[unlikely]] {
        check_transfer(to, {0, size}, from, {0, size}, pe);
        if (context.delays && size > 0)
            return context.delays->hold_put(pe, from, size, blocking, [=](Context& plain, const void* source) {
                put(plain, to, source, size, pe, Blocking::yes);
            });
        if (context.observed_as && size > 0)
            return routes.observer->put(context, {to, size}, {from, size}, pe, blocking,
                                        [&] { put(bulk_context, to, from, size, pe, Blocking::yes); });
    }
    if (Gpu* gpu = gpu_of_buffer(from)) return move(context, outward, from, to, {size}, {0, size}, gpu, pe, blocking);
    if (std::byte* there = reach(to, size, pe); there && size > 0) return copy_on_host(there, from, size);
    put_far(context, to, from, size, pe, blocking);
}

[[gnu::noinline]] void get_otherwise(Context& context, void* to, const void* from, std::size_t size, int pe,
                                     Blocking blocking) {
    if (size > 0) given(to, "the destination");
    if (routes.blocks[0]) [[unlikely]] {
        if (!is_constant(from, size)) check_transfer(from, {0, size}, to, {0, size}, pe);
        if (check_pe(pe); context.delays && blocking == Blocking::no)
            return context.delays->hold_until_quiet(
                pe, [=](Context& plain) { get(plain, to, from, size, pe, Blocking::no); });
        if (context.delays) context.delays->release_fenced(pe);
        if (context.observed_as) routes.observer->get(context, {to, size}, {from, size}, pe, blocking);
    }
    if (Gpu* gpu = gpu_of_buffer(to)) return move(context, inward, to, from, {size}, {0, size}, gpu, pe, blocking);
    if (const std::byte* there = reach(from, size, pe); there && size > 0) return copy_on_host(to, there, size);
    get_far(context, to, from, size, pe, blocking);
}

void hold_strided(Delays& delays, void* to, const void* from, Strides strides, int pe) {
    const Transfer transfer{
        outward, static_cast<std::byte*>(const_cast<void*>(from)), {}, blocks_of(strides, strides.from, strides.to)};
    std::vector<std::byte> packed(total_size(strides));
    routes.extra->copy(gpu_of_buffer(from), transfer.local_half(packed.data()));
    strides.from = static_cast<std::ptrdiff_t>(strides.block);
    delays.hold_put(pe, packed.data(), packed.size(), Blocking::yes,
                    [=](Context& plain, const void* source) { put_strided(plain, to, source, strides, pe); });
}

}  // namespace

void put_word_far(Context& context, void* to, std::uint64_t bits, std::size_t size, int pe) {
    if (size != sizeof bits || !is_symmetric(to, size) || routes.blocks[0])
        return put_otherwise(context, to, &bits, size, pe, Blocking::yes);
    const Location location = locate_far(to, size, pe);
    network::put_word(*context.streams, bits, static_cast<unsigned>(pe), location);
    keep_in_order(context, pe);
}

std::uint64_t get_word_far(Context& context, const void* from, std::size_t size, int pe) {
    std::uint64_t bits = 0;
    if (is_in_heap(from, size, pe) && !is_mapped(pe)) [[likely]]
        network::get(*context.streams, &bits, in_heap(from), size, pe, Wait::yes);
    else
        get_otherwise(context, &bits, from, size, pe, Blocking::yes);
    return bits;
}

void put(Context& context, void* to, const void* from, std::size_t size, int pe, Blocking blocking) {
    if (may_have_devices() || !is_in_heap(to, size, pe)) [[unlikely]]
        return put_otherwise(context, to, from, size, pe, blocking);
    const Location place = in_heap(to);
    if (std::byte* base = routes.bases[heap_segment][pe]) return copy_on_host(base + place.bits, from, size);
    network::put(*context.streams, pe, place, from, size, wait_of(blocking));
}

void get(Context& context, void* to, const void* from, std::size_t size, int pe, Blocking blocking) {
    if (may_have_devices() || !is_in_heap(from, size, pe)) [[unlikely]]
        return get_otherwise(context, to, from, size, pe, blocking);
    const Location place = in_heap(from);
    if (const std::byte* base = routes.bases[heap_segment][pe]) return copy_on_host(to, base + place.bits, size);
    network::get(*context.streams, to, place, size, pe, wait_of(blocking));
}

void put_strided(Context& context, void* to, const void* from, const Strides& strides, int pe) {
    if (total_size(strides) > 0) given(from, "the source");
    if (is_contiguous(strides)) return put(context, to, from, total_size(strides), pe, Blocking::yes);
    const auto [start, size] = span_of(strides, strides.to);
    if (routes.blocks[0]) [[unlikely]] {
        check_transfer(to, {start, size}, from, span_of(strides, strides.from), pe);
        if (context.delays) return hold_strided(*context.delays, to, from, strides, pe);
        if (context.observed_as)
            return routes.observer->put(context, region_of(to, strides, strides.to),
                                        region_of(from, strides, strides.from), pe, Blocking::yes,
                                        [&] { put_strided(bulk_context, to, from, strides, pe); });
    }
    const auto* lowest = static_cast<std::byte*>(to) + start;
    const auto* source = static_cast<const std::byte*>(from);
    if (Gpu* gpu = gpu_of_buffer(from); gpu || !is_symmetric(lowest, size)) [[unlikely]]
        return move(context, outward, from, to, blocks_of(strides, strides.from, strides.to), {start, size}, gpu, pe,
                    Blocking::yes);
    if (std::byte* there = reach(lowest, size, pe)) return copy_strided(there - start, source, strides);
    const Location first = locate_far(lowest, size, pe) + static_cast<std::size_t>(-start);
    network::put_blocks(*context.streams, pe, first, source, blocks_of(strides, strides.from, strides.to));
    keep_in_order(context, pe);
}

void get_strided(Context& context, void* to, const void* from, const Strides& strides, int pe) {
    if (total_size(strides) > 0) given(to, "the destination");
    if (is_contiguous(strides)) return get(context, to, from, total_size(strides), pe, Blocking::yes);
    check_pe(pe);
    const auto [start, size] = span_of(strides, strides.from);
    if (routes.blocks[0] && !is_constant(from, 1)) [[unlikely]]
        check_transfer(from, {start, size}, to, span_of(strides, strides.to), pe);
    if (context.delays) context.delays->release_fenced(pe);
    if (context.observed_as)
        routes.observer->get(context, region_of(to, strides, strides.to), region_of(from, strides, strides.from), pe,
                             Blocking::yes);
    const auto* lowest = static_cast<const std::byte*>(from) + start;
    auto* destination = static_cast<std::byte*>(to);
    if (Gpu* gpu = gpu_of_buffer(to); gpu || extra_heap_of(lowest)) [[unlikely]]
        return move(context, inward, to, from, blocks_of(strides, strides.to, strides.from), {start, size}, gpu, pe,
                    Blocking::yes);
    if (const std::byte* there = is_constant(lowest, size) ? lowest : reach(lowest, size, pe))
        return copy_strided(destination, there - start, strides);
    const Location first = locate_far(lowest, size, pe) + static_cast<std::size_t>(-start);
    network::get_blocks(*context.streams, pe, destination, first, blocks_of(strides, strides.to, strides.from));
}

void put_signal(Context& context, void* to, const void* from, std::size_t size, std::uint64_t* signal,
                const Atomic& update, int pe, Blocking blocking) {
    check_pe(pe);
    if (size > 0) given(from, "the source");
    if (routes.blocks[0]) [[unlikely]] {
        check_transfer(to, {0, size}, from, {0, size}, pe);
        check_word(signal, sizeof *signal, pe);
        const auto act = [=](Context& plain, const void* source) {
            put_signal(plain, to, source, size, signal, update, pe, Blocking::yes);
        };
        if (context.delays) return context.delays->hold_put(pe, from, size, blocking, act);
        if (context.observed_as)
            return routes.observer->put(
                context, {to, size}, {from, size}, pe, blocking, [&] { act(bulk_context, from); }, signal, update.op);
    }
    if (size == 0 || is_mapped(pe)) {
        put(context, to, from, size, pe, blocking);
        order_stores<std::memory_order_release>();
        return send_signal(context, signal, update.op, update.operand, pe);
    }
    if (!is_symmetric(to, size) || !is_symmetric(signal, sizeof *signal) || gpu_of_buffer(from)) [[unlikely]] {
        put(context, to, from, size, pe, blocking);
        fence(context);
        return send_signal(context, signal, update.op, update.operand, pe);
    }
    const Location data = locate_far(to, size, pe);
    const Location flag = locate_word(signal, sizeof *signal, pe);
    network::put_signal(*context.streams, pe, data, from, size, flag, update, wait_of(blocking));
}

void send_control(int pe, Location to, const void* from, std::size_t size, Location flag, std::uint64_t value) {
    std::byte* base = routes.bases[flag.segment()][pe];
    if (!is_mapped(pe) || (!base && routes.are_variables_far))
        return network::put_signal(*control_context.streams, pe, to, from, size, flag, {AtomicOp::write, 8, value},
                                   Wait::no);
    if (!base) fail_for_other_executable(pe);
    if (size > 0) copy_bytes(base + to.offset(), from, size);
    store_word(reinterpret_cast<std::uint64_t*>(base + flag.offset()), value);
}

void fence_far(Context& context) {
    check_alive(context);
    if (context.delays) [[unlikely]]
        return context.delays->fence();
    if (!context.streams) [[unlikely]]
        return routes.observer->fence(context);
    network::fence(*context.streams);
}

void quiet_far(Context& context, int pe) {
    check_alive(context);
    if (context.delays) [[unlikely]]
        return context.delays->quiet(pe);
    if (context.streams) [[likely]]
        return network::quiet(*context.streams, pe);
    if (context.observed_as) routes.observer->quiet(context, pe);
}

std::uint64_t begin_quiet(Context& context) {
    order_stores<std::memory_order_seq_cst>();
    return context.streams ? network::begin_quiet(*context.streams) : 0;
}

bool is_quiet(Context& context, std::uint64_t mark) { return mark == 0 || network::is_quiet(*context.streams, mark); }

void set_batch_session(Context& context, bool is_on) {
    check_alive(context);
    if (context.streams && context.streams->set_batch_session(is_on) && !is_on) flush(context);
}

void flush(Context& context) {
    if (context.streams) network::flush(*context.streams);
}

void wait_on_network(FunctionRef<bool> done, FunctionRef<Awaited> describe, Waiter waiter) {
    routes.network->wait_for_memory(done, describe, waiter == Waiter::program, waiter != Waiter::library);
}
bool poll_network() { return routes.network->poll(); }
void nudge_network() { routes.network->nudge(); }

void send_own_batches() {
    if (routes.network) routes.network->flush_own();
}

}  // namespace railshmem

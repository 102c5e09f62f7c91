// The atomics of context.hpp that the CPU cannot simply apply.
#include "comm/delays.hpp"
#include "comm/extra_operations.hpp"
#include "comm/far.hpp"
#include "comm/observer.hpp"
#include "network/network.hpp"

namespace railshmem {
namespace {

// For a neighbour it waits, since a fence could not keep a later store behind it. It fetches unless `result` is null.
[[gnu::noinline]] void apply_otherwise(Context& context, void* target, const Atomic& atomic, void* result, int pe,
                                       Blocking blocking, bool is_signal) {
    if (routes.blocks[0]) [[unlikely]] {
        check_word(target, atomic.size, pe);
        if (result) check_in_blocks(result, atomic.size);
        if (context.delays)
            return context.delays->apply(pe, result, atomic.size, blocking, [=](Context& plain, void* old) {
                apply_otherwise(plain, target, atomic, old, pe, old ? Blocking::yes : Blocking::no, is_signal);
            });
        if (context.observed_as)
            return routes.observer->atomic(context, target, atomic, result, pe, blocking, [&] {
                apply_otherwise(bulk_context, target, atomic, result, pe, Blocking::yes, is_signal);
            });
        if (std::byte* there = reach(target, atomic.size, pe);
            there && !(routes.network && routes.network->has_one_actor()))
            return apply_atomic(there, atomic, result);
    }
    if (!is_symmetric(target, atomic.size))
        return apply_extra(context, target, atomic, result, pe, blocking, is_signal);
    const Location location = locate_word(target, atomic.size, pe);
    if (!result && !is_signal && !is_mapped(pe))
        return network::update(*context.streams, pe, location, atomic.op, atomic.size, atomic.operand);
    network::atomic(*context.streams, pe, location, atomic, result, is_mapped(pe) ? Wait::yes : wait_of(blocking),
                    is_signal);
    if (result && is_mapped(pe) && routes.network->provider().caches_fetches) network::quiet(*context.streams, pe);
}

[[gnu::noinline]] void update_otherwise(Context& context, void* target, AtomicOp op, std::uint8_t size,
                                        std::uint64_t operand, int pe) {
    apply_otherwise(context, target, {op, size, operand}, nullptr, pe, Blocking::no, false);
}

[[gnu::noinline]] void fetch_word_otherwise(Context& context, void* result, void* target, std::uint64_t operand, int pe,
                                            AtomicOp op) {
    fetch_later(context, result, target, {op, sizeof operand, operand}, pe);
}

}  // namespace

void update_far(Context& context, void* target, AtomicOp op, std::uint8_t size, std::uint64_t operand, int pe) {
    if (!is_far_heap_word(target, size, pe)) [[unlikely]]
        return update_otherwise(context, target, op, size, operand, pe);
    network::update(*context.streams, pe, in_heap(target), op, size, operand);
}

void signal_far(Context& context, std::uint64_t* target, AtomicOp op, std::uint64_t operand, int pe) {
    apply_otherwise(context, target, {op, sizeof *target, operand}, nullptr, pe, Blocking::no, true);
}

void fetch_far(Context& context, void* target, const Atomic& atomic, void* result, int pe, Blocking blocking) {
    if (!is_far_heap_word(target, atomic.size, pe)) [[unlikely]]
        return apply_otherwise(context, target, atomic, result, pe, blocking, false);
    network::atomic(*context.streams, pe, in_heap(target), atomic, result, wait_of(blocking));
}

void fetch_later(Context& context, void* result, void* target, const Atomic& atomic, int pe) {
    check_on_host(given(result));
    if (std::byte* there = reach(target, atomic.size, pe, routes.pes_for_atomics))
        return apply_atomic(there, atomic, result);
    fetch_far(context, target, atomic, result, pe, Blocking::no);
}

void fetch_word_later(Context& context, void* result, void* target, std::uint64_t operand, int pe, AtomicOp op) {
    if (!result || may_have_devices() || !is_far_heap_word(target, sizeof operand, pe))
        return fetch_word_otherwise(context, result, target, operand, pe, op);
    network::fetch_word(*context.streams, result, in_heap(target), operand, pe, op);
}

// Where the other atomics are native, only the provider's own compare-and-swap excludes them.
void compound_far(Context& context, void* target, const Atomic& atomic, void* result, int pe, Blocking blocking) {
    if (!routes.network || !routes.network->info().native_atomics || !is_symmetric(target, atomic.size))
        return result ? fetch_far(context, target, atomic, result, pe, blocking)
                      : update_far(context, target, atomic.op, atomic.size, atomic.operand, pe);
    std::uint64_t old = 0;
    fetch_far(context, target, {AtomicOp::read, atomic.size}, &old, pe, Blocking::yes);
    for (std::uint64_t next = result_of_compound(atomic, old); next != old; next = result_of_compound(atomic, old)) {
        const std::uint64_t expected = old;
        fetch_far(context, target, {AtomicOp::compare_swap, atomic.size, next, expected}, &old, pe, Blocking::yes);
        if (old == expected) break;
    }
    if (result) std::memcpy(result, &old, atomic.size);
}

}  // namespace railshmem

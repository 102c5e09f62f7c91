// Put and get, with and without a signal.
#include "api/define.hpp"

using namespace railshmem;

namespace {

Atomic signal_update(int operation, uint64_t value) {
    if (operation != SHMEM_SIGNAL_SET && operation != SHMEM_SIGNAL_ADD)
        fail("sig_op is ", operation, ". Use SHMEM_SIGNAL_SET or SHMEM_SIGNAL_ADD.");
    return {operation == SHMEM_SIGNAL_SET ? AtomicOp::write : AtomicOp::add, sizeof value, value};
}

template <class T>
[[gnu::always_inline]] inline void do_p(Context& context, T* dest, T value, int pe) {
    put_element(context, dest, value, world_pe(context, pe));
}

template <class T>
[[gnu::always_inline]] inline T do_g(Context& context, const T* source, int pe) {
    return get_element(context, source, world_pe(context, pe));
}

// The other routines care only for the size of an element.
template <size_t width>
struct Transfers {
    template <auto transfer, Blocking blocking>
    static void contiguous(Context& context, void* dest, const void* source, size_t count, int pe) {
        transfer(context, dest, source, times(count, width), world_pe(context, pe), blocking);
    }
    template <Blocking blocking>
    [[gnu::noinline]] static void signalled(Context& context, void* dest, const void* source, size_t count,
                                            uint64_t* signal, uint64_t value, int operation, int pe) {
        put_signal(context, dest, source, times(count, width), signal, signal_update(operation, value),
                   world_pe(context, pe), blocking);
    }
    template <auto transfer>
    [[gnu::noinline]] static void blocks(Context& context, void* dest, const void* source, ptrdiff_t dest_stride,
                                         ptrdiff_t source_stride, size_t block, size_t count, int pe) {
        const size_t step = dest_stride < 0 ? -static_cast<size_t>(dest_stride) : static_cast<size_t>(dest_stride);
        // Blocks travel on several rails, so it would be chance which of them lands last.
        if (count > 1 && step < block) [[unlikely]]
            fail("the destination's stride is ", dest_stride, ", so its blocks overlap. Make it at least ", block,
                 ", or use a call for each block.");
        transfer(context, dest, source, {width, dest_stride, source_stride, block, count}, world_pe(context, pe));
    }
    template <auto transfer>
    static void strided(Context& context, void* dest, const void* source, ptrdiff_t dest_stride,
                        ptrdiff_t source_stride, size_t count, int pe) {
        blocks<transfer>(context, dest, source, dest_stride, source_stride, 1, count, pe);
    }
};

}  // namespace

// Each type or size gets a namespace in which the operations of its families have their do_ names.
#define TRANSFERS(tail, width)                                                           \
    constexpr auto do_put##tail = Transfers<width>::contiguous<put, Blocking::yes>;      \
    constexpr auto do_get##tail = Transfers<width>::contiguous<get, Blocking::yes>;      \
    constexpr auto do_put##tail##_nbi = Transfers<width>::contiguous<put, Blocking::no>; \
    constexpr auto do_get##tail##_nbi = Transfers<width>::contiguous<get, Blocking::no>; \
    constexpr auto do_put##tail##_signal = Transfers<width>::signalled<Blocking::yes>;   \
    constexpr auto do_put##tail##_signal_nbi = Transfers<width>::signalled<Blocking::no>;
#define ALL_TRANSFERS(head, tail, T, width)                                    \
    namespace of##head##tail {                                                 \
        TRANSFERS(tail, width)                                                 \
        constexpr auto do_iput##tail = Transfers<width>::strided<put_strided>; \
        constexpr auto do_iget##tail = Transfers<width>::strided<get_strided>; \
        constexpr auto do_ibput##tail = Transfers<width>::blocks<put_strided>; \
        constexpr auto do_ibget##tail = Transfers<width>::blocks<get_strided>; \
        RAILSHMEM_CONTIGUOUS(FORWARD_WITH_CONTEXT, shmem, head, tail, T)       \
        RAILSHMEM_STRIDED(FORWARD_WITH_CONTEXT, shmem, head, tail, T)          \
        RAILSHMEM_BLOCK_STRIDED(FORWARD_WITH_CONTEXT, shmem, head, tail, T)    \
    }
#define TYPED_TRANSFERS(name, T, unused) ALL_TRANSFERS(_##name, , T, sizeof(T))
#define SIZED_TRANSFERS(bits, unused) ALL_TRANSFERS(, bits, void, (bits) / 8)

RAILSHMEM_RMA_TYPES(RAILSHMEM_TYPED, RAILSHMEM_ELEMENT, FORWARD_WITH_CONTEXT, shmem)
RAILSHMEM_RMA_TYPES(TYPED_TRANSFERS, )
RAILSHMEM_RMA_SIZES(SIZED_TRANSFERS, )
TRANSFERS(mem, 1)
RAILSHMEM_CONTIGUOUS(FORWARD_WITH_CONTEXT, shmem, , mem, void)

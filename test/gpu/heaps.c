/* Making, filling and misusing the heaps. */
#include "gpu.h"

static void* from_device_heap(size_t size) { return shmem_malloc_with_hints(size, SHMEMX_MALLOC_DEVICE); }

/* With SHMEM_DEVICE_SIZE=4M. No device is current at first, so the heap is on the first. */
BARE_CASE(allocation) {
    for (int cycle = 0; cycle < 2; cycle++) {
        start();
        REQUIRE(!from_device_heap(0), "an empty block is not NULL");
        unsigned char *first = from_device_heap(1000), *second = from_device_heap(1);
        REQUIRE(first && second && (uintptr_t)second % 256 == 0,
                "blocks are missing, or not aligned as cudaMalloc's are");
        REQUIRE(
            !shmem_ptr(first, me) && !shmem_ptr(first, (me + 1) % pes) && !shmem_team_ptr(SHMEM_TEAM_WORLD, first, me),
            "shmem_ptr gave an address that the host cannot load from");
        REQUIRE(shmem_addr_accessible(first, (me + 1) % pes), "the block is not accessible");
        shmem_long_p((long*)first, 42 + me, me);
        first = shmem_realloc(first, 2 * MIB);
        REQUIRE(first && shmem_long_g((long*)first, (me + 1) % pes) == 42 + (me + 1) % pes,
                "a moved block lost its data");
        REQUIRE(!from_device_heap(3 * MIB), "the heap is larger than was asked for");
        shmem_free(first);
        shmem_free(second);
        REQUIRE(from_device_heap(4 * MIB), "freed blocks were not joined");
        shmem_finalize();
    }
}

/* With SHMEM_DEVICE_SIZE unset. */
CASE(large_first_block) {
    choose_device();
    char* block = from_device_heap(1536 * MIB);
    REQUIRE(block, "the heap did not grow to its first block");
    shmem_char_p(block + 1536 * MIB - 1, 'x', (me + 1) % pes);
    shmem_barrier_all();
    REQUIRE(shmem_char_g(block + 1536 * MIB - 1, me) == 'x', "its last byte is wrong");
}

/* Some PE has no GPU to be had. */
CASE(refusal) {
    REQUIRE(!from_device_heap(MIB), "this PE got a block");
    shmem_free(symmetric(MIB));
}

/* Many programs reset their device before they finalize. */
CASE(reset) {
    CUdevice device;
    CUDA(cuDeviceGet(&device, choose_device()));
    long* word = from_device_heap(sizeof *word);
    shmem_long_p(word, 1, (me + 1) % pes);
    shmem_barrier_all();
    CUDA(cuDevicePrimaryCtxReset(device));
}

/* misuse WHAT */
GPU_CASE(misuse) {
    static long on_host;
    void *word = buffers[DEVICE_HEAP][0], *supplied = buffers[SUPPLIED][0], *private = buffers[DEVICE_PRIVATE][0];
    const int last = pes - 1;
    if (me != 0) return;
    if (argument_is(0, "add")) shmem_long_atomic_add(word, 1, last);
    if (argument_is(0, "swap")) shmem_long_atomic_swap(supplied, 1, last);
    if (argument_is(0, "result")) shmem_long_atomic_fetch_nbi(private, &on_host, last);
    if (argument_is(0, "signal")) shmem_putmem_signal(&on_host, &on_host, 8, word, 1, SHMEM_SIGNAL_SET, last);
    if (argument_is(0, "wait")) shmem_long_wait_until(word, SHMEM_CMP_EQ, 1);
    if (argument_is(0, "test")) shmem_long_test_any(word, 2, NULL, SHMEM_CMP_EQ, 1);
    if (argument_is(0, "fetch")) shmem_signal_fetch(private);
    if (argument_is(0, "lock")) shmem_set_lock(word);
    if (argument_is(0, "status")) shmem_long_test_all(&on_host, 1, private, SHMEM_CMP_EQ, 1);
    if (argument_is(0, "private")) shmem_putmem(private, &on_host, 8, last);
    if (argument_is(0, "overrun")) shmem_getmem(private, buffers[SUPPLIED][1], ROOM + 1, last);
    if (argument_is(0, "free")) shmem_free(buffers[DEVICE_HEAP][1]);
}

/* bad_heap TYPE INDEX SIZE. It supplies a MiB of GPU memory as that. */
BARE_CASE(bad_heap) {
    shmemx_heap_preinit();
    me = 0;
    choose_device();
    CUdeviceptr memory;
    CUDA(cuMemAlloc(&memory, MIB));
    /* NOLINTNEXTLINE(performance-no-int-to-ptr) */
    shmemx_heap_create((void*)memory, (size_t)number_argument(2), (int)number_argument(0), (int)number_argument(1));
    shmemx_heap_postinit();
}

/* It needs two devices. */
CASE(other_device) {
    from_device_heap(1);
    me = 1;
    choose_device();
    from_device_heap(1);
}

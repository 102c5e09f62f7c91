/* GPU memory that is mapped by hand, as NCCL and PyTorch's expandable segments have it. It is never freed. */
#ifndef MAPPED_H
#define MAPPED_H

#include <cuda.h>

/* On the current device. Returns 0 if the driver refuses. */
static inline CUdeviceptr mapped_by_hand(size_t size) {
    const size_t page = 2 << 20, whole = (size + page - 1) / page * page;
    CUmemAllocationProp kind = {.type = CU_MEM_ALLOCATION_TYPE_PINNED, .location.type = CU_MEM_LOCATION_TYPE_DEVICE};
    CUmemGenericAllocationHandle pages;
    CUdeviceptr memory;
    if (cuCtxGetDevice(&kind.location.id) || cuMemAddressReserve(&memory, whole, 0, 0, 0) ||
        cuMemCreate(&pages, whole, &kind, 0) || cuMemMap(memory, whole, 0, pages, 0) ||
        cuMemSetAccess(memory, whole, &(CUmemAccessDesc){kind.location, CU_MEM_ACCESS_FLAGS_PROT_READWRITE}, 1))
        return 0;
    return memory;
}

#endif

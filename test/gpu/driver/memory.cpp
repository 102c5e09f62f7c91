// Allocations. A device address is one that the host cannot touch; the bytes lie in a file that is mapped elsewhere.
#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include <cstring>
#include <map>

#include "driver.hpp"
#include "imitated.hpp"

namespace imitation {
namespace {

struct Allocation {
    enum class Kind { device, opened, pinned };

    // Behind the bytes, where other processes see it.
    [[nodiscard]] std::atomic<long>& openers() const {
        return *reinterpret_cast<std::atomic<long>*>(bytes + (size + 7) / 8 * 8);
    }

    Kind kind;
    std::size_t size;
    std::byte* bytes;
    CUcontext context;
    int file = -1;
    bool syncs = false;
    bool is_virtual = false;  // from cuMemCreate
};

struct Handle {
    long magic = 0x1b17a7ed;
    pid_t process;
    int file;
    std::size_t size;
};

std::map<CUdeviceptr, Allocation>& allocations() {
    static auto* const all = new std::map<CUdeviceptr, Allocation>;
    return *all;
}

std::pair<const CUdeviceptr, Allocation>* find(CUdeviceptr address) {
    auto after = allocations().upper_bound(address);
    if (after == allocations().begin()) return nullptr;
    --after;
    return address - after->first < after->second.size ? &*after : nullptr;
}

void* pointer(CUdeviceptr address) {
    return reinterpret_cast<void*>(address);  // NOLINT(performance-no-int-to-ptr)
}

CUdeviceptr add(Allocation::Kind kind, int file, std::size_t size) {
    void* bytes = mmap(nullptr, size + 16, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
    void* forbidden = mmap(nullptr, size + 16, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (bytes == MAP_FAILED || forbidden == MAP_FAILED) abort_with("cannot map device memory");
    madvise(bytes, size, MADV_DONTDUMP);
    const auto address = reinterpret_cast<CUdeviceptr>(forbidden);
    allocations()[address] = {kind, size, static_cast<std::byte*>(bytes), current_context(), file};
    return address;
}

CUresult remove(CUdeviceptr address, Allocation::Kind kind, bool is_reset = false) {
    const auto found = allocations().find(address);
    if (found == allocations().end() || found->second.kind != kind) return CUDA_ERROR_INVALID_VALUE;
    const Allocation& allocation = found->second;
    if (!is_reset && allocation.context != current_context()) return CUDA_ERROR_INVALID_CONTEXT;
    if (kind == Allocation::Kind::opened) --allocation.openers();
    if (kind == Allocation::Kind::device && !is_reset && allocation.openers() > 0)
        abort_with("cuMemFree: another process still has this memory open");
    munmap(allocation.bytes, allocation.size + 16);
    if (kind != Allocation::Kind::pinned) {
        munmap(pointer(address), allocation.size + 16);
        close(allocation.file);
    }
    allocations().erase(found);
    return CUDA_SUCCESS;
}

}  // namespace

std::byte* backing(CUdeviceptr address, std::size_t size) {
    const auto* found = find(address);
    if (!found) return static_cast<std::byte*>(pointer(address));
    const std::size_t offset = address - found->first;
    return size <= found->second.size - offset ? found->second.bytes + offset : nullptr;
}

bool is_device_memory(CUdeviceptr address) {
    const auto* found = find(address);
    return found && found->second.kind != Allocation::Kind::pinned;
}

bool is_synchronous(CUdeviceptr address) {
    return !is_device_memory(address) || find(address)->second.syncs || (current_context()->flags & CU_CTX_SYNC_MEMOPS);
}

void free_memory_of(CUcontext context) {
    finish_default_stream();
    for (const auto& [address, allocation] : std::map(allocations()))
        if (allocation.context == context) remove(address, allocation.kind, true);
}

}  // namespace imitation

using namespace imitation;

// The strict fabric's way in, as a NIC has one over the bus. It returns null unless all the bytes are in one
// allocation of this process, and then describes that.
extern "C" [[gnu::visibility("default")]] void* imitation_dma(const void* start, std::size_t size, Imitated* facts) {
    const auto lock = lock_driver();
    const auto* found = find(reinterpret_cast<CUdeviceptr>(start));
    if (!found || found->second.kind != Allocation::Kind::device) return nullptr;
    const Allocation& it = found->second;
    *facts = {it.context->device, it.syncs, it.is_virtual, it.context == current_context()};
    return backing(reinterpret_cast<CUdeviceptr>(start), size);
}

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name)

CUresult cuMemAlloc(CUdeviceptr* address, std::size_t size) {
    IN_CONTEXT();
    if (size == 0) return CUDA_ERROR_INVALID_VALUE;
    if (size > static_cast<std::size_t>(setting("IMITATION_LARGEST", 16L << 30))) return CUDA_ERROR_OUT_OF_MEMORY;
    const int file = memfd_create("imitated-device", MFD_CLOEXEC);
    if (ftruncate(file, static_cast<off_t>(size + 16)) != 0) return CUDA_ERROR_OUT_OF_MEMORY;
    *address = add(Allocation::Kind::device, file, size);
    return CUDA_SUCCESS;
}

CUresult cuMemFree(CUdeviceptr address) {
    IN_CONTEXT();
    finish_default_stream();
    return remove(address, Allocation::Kind::device);
}

// Of the calls that map memory by hand, the first does all the work.
CUresult cuMemAddressReserve(CUdeviceptr* address, std::size_t size, std::size_t, CUdeviceptr, unsigned long long) {
    const auto lock = lock_driver();
    const CUresult result = cuMemAlloc(address, size);
    if (result == CUDA_SUCCESS) find(*address)->second.is_virtual = true;
    return result;
}
CUresult cuMemCreate(CUmemGenericAllocationHandle* handle, std::size_t, const CUmemAllocationProp*,
                     unsigned long long) {
    return *handle = 1, CUDA_SUCCESS;
}
CUresult cuMemMap(CUdeviceptr, std::size_t, std::size_t, CUmemGenericAllocationHandle, unsigned long long) {
    return CUDA_SUCCESS;
}
CUresult cuMemSetAccess(CUdeviceptr, std::size_t, const CUmemAccessDesc*, std::size_t) { return CUDA_SUCCESS; }

CUresult cuMemHostAlloc(void** address, std::size_t size, unsigned /*flags*/) {
    IN_CONTEXT();
    *address = mmap(nullptr, size + 16, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (*address == MAP_FAILED) return CUDA_ERROR_OUT_OF_MEMORY;
    allocations()[reinterpret_cast<CUdeviceptr>(*address)] = {Allocation::Kind::pinned, size,
                                                              static_cast<std::byte*>(*address), current_context()};
    return CUDA_SUCCESS;
}

CUresult cuMemFreeHost(void* address) {
    IN_CONTEXT();
    return remove(reinterpret_cast<CUdeviceptr>(address), Allocation::Kind::pinned);
}

CUresult cuMemGetAddressRange(CUdeviceptr* base, std::size_t* size, CUdeviceptr address) {
    IN_CONTEXT();
    if (!is_device_memory(address)) return CUDA_ERROR_NOT_FOUND;
    *base = find(address)->first;
    *size = find(address)->second.size;
    return CUDA_SUCCESS;
}

CUresult cuPointerGetAttributes(unsigned count, CUpointer_attribute* attributes, void** answers, CUdeviceptr address) {
    const auto lock = lock_driver();
    if (setting("IMITATION_UNASKED", 0)) abort_with("cuPointerGetAttributes: the program has no use for a GPU");
    if (!is_initialized()) return CUDA_ERROR_NOT_INITIALIZED;
    const auto* found = find(address);
    for (unsigned i = 0; i < count; ++i) {
        int& answer = *static_cast<int*>(answers[i]);
        if (attributes[i] == CU_POINTER_ATTRIBUTE_MEMORY_TYPE)
            answer = !found ? 0 : is_device_memory(address) ? CU_MEMORYTYPE_DEVICE : CU_MEMORYTYPE_HOST;
        else if (attributes[i] == CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL)
            answer = found ? found->second.context->device : CU_DEVICE_INVALID;
        else if (attributes[i] == CU_POINTER_ATTRIBUTE_SYNC_MEMOPS)
            answer = found && found->second.syncs;
        else
            abort_with("cuPointerGetAttributes: this attribute is not imitated");
    }
    return CUDA_SUCCESS;
}

CUresult cuPointerSetAttribute(const void* value, CUpointer_attribute attribute, CUdeviceptr address) {
    IN_CONTEXT();
    if (attribute != CU_POINTER_ATTRIBUTE_SYNC_MEMOPS || !is_device_memory(address)) return CUDA_ERROR_INVALID_VALUE;
    if (find(address)->second.is_virtual) return CUDA_ERROR_NOT_SUPPORTED;
    finish_default_stream();
    find(address)->second.syncs = *static_cast<const int*>(value) != 0;
    return CUDA_SUCCESS;
}

CUresult cuIpcGetMemHandle(CUipcMemHandle* name, CUdeviceptr address) {
    IN_CONTEXT();
    const auto* found = find(address);
    if (!found || found->first != address || found->second.kind != Allocation::Kind::device || found->second.is_virtual)
        return CUDA_ERROR_INVALID_VALUE;
    if (found->second.context != current_context()) return CUDA_ERROR_INVALID_CONTEXT;
    const Handle handle{.process = getpid(), .file = found->second.file, .size = found->second.size};
    std::memcpy(name, &handle, sizeof handle);
    return CUDA_SUCCESS;
}

CUresult cuIpcOpenMemHandle(CUdeviceptr* address, CUipcMemHandle name, unsigned flags) {
    IN_CONTEXT();
    Handle handle{};
    std::memcpy(static_cast<void*>(&handle), &name, sizeof handle);
    if (flags != CU_IPC_MEM_LAZY_ENABLE_PEER_ACCESS) return CUDA_ERROR_INVALID_VALUE;
    if (handle.magic != Handle{}.magic) return CUDA_ERROR_INVALID_HANDLE;
    if (handle.process == getpid()) return CUDA_ERROR_INVALID_CONTEXT;
    if (setting("IMITATION_NO_PEERS", 0)) return CUDA_ERROR_PEER_ACCESS_UNSUPPORTED;
    const std::string path = "/proc/" + std::to_string(handle.process) + "/fd/" + std::to_string(handle.file);
    const int file = open(path.c_str(), O_RDWR | O_CLOEXEC);
    if (file < 0) return CUDA_ERROR_INVALID_HANDLE;
    *address = add(Allocation::Kind::opened, file, handle.size);
    ++allocations()[*address].openers();
    return CUDA_SUCCESS;
}

CUresult cuIpcCloseMemHandle(CUdeviceptr address) {
    IN_CONTEXT();
    return remove(address, Allocation::Kind::opened);
}

// NOLINTEND(readability-inconsistent-declaration-parameter-name)

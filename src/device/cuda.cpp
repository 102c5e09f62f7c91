// NVIDIA's driver. All work is done in a device's primary context, which is the one that the CUDA runtime uses.
#include <cuda.h>
#include <dlfcn.h>

#include <cstring>

#include "base/blob.hpp"
#include "base/error.hpp"
#include "base/thread.hpp"
#include "device/gpu.hpp"

namespace railshmem {
namespace {

// The header turns each name into that of the version which it declares.
#define QUOTED(name) #name
// NOLINTNEXTLINE(bugprone-macro-parentheses): it is a name.
#define ENTRY(name) decltype(&::name) name = reinterpret_cast<decltype(&::name)>(find(QUOTED(name)))

struct Api {
    void* library;

    [[nodiscard]] void* find(const char* name) const {
        void* entry = dlsym(library, name);
        if (!entry) throw Error("the CUDA driver has no ", name, ". Install one for CUDA 11.1 or later.");
        return entry;
    }
    [[nodiscard]] std::string text(CUresult result) const {
        const char* words = nullptr;
        return cuGetErrorString(result, &words) == CUDA_SUCCESS ? words : concat("error ", result);
    }

    // NOLINTBEGIN(bugprone-macro-parentheses,readability-identifier-naming)
    ENTRY(cuCtxGetDevice);
    ENTRY(cuCtxGetFlags);
    ENTRY(cuCtxPopCurrent);
    ENTRY(cuCtxPushCurrent);
    ENTRY(cuDeviceGet);
    ENTRY(cuDeviceGetAttribute);
    ENTRY(cuDevicePrimaryCtxGetState);
    ENTRY(cuDevicePrimaryCtxRetain);
    ENTRY(cuGetErrorString);
    ENTRY(cuInit);
    ENTRY(cuIpcCloseMemHandle);
    ENTRY(cuIpcGetMemHandle);
    ENTRY(cuIpcOpenMemHandle);
    ENTRY(cuMemAlloc);
    ENTRY(cuMemFree);
    ENTRY(cuMemFreeHost);
    ENTRY(cuMemGetAddressRange);
    ENTRY(cuMemHostAlloc);
    ENTRY(cuMemcpy2DAsync);
    ENTRY(cuMemcpyAsync);
    ENTRY(cuPointerGetAttributes);
    ENTRY(cuPointerSetAttribute);
    ENTRY(cuStreamCreate);
    ENTRY(cuStreamDestroy);
    ENTRY(cuStreamSynchronize);
    // NOLINTEND(bugprone-macro-parentheses,readability-identifier-naming)
    // Null before CUDA 12.1.
    CUresult (*set_context_flags)(unsigned) = reinterpret_cast<CUresult (*)(unsigned)>(dlsym(library, "cuCtxSetFlags"));
};

CUdeviceptr number_of(const void* address) { return reinterpret_cast<CUdeviceptr>(address); }
std::byte* address_of(CUdeviceptr number) {
    return reinterpret_cast<std::byte*>(number);  // NOLINT(performance-no-int-to-ptr)
}

// Managed memory counts as its device's. Before cuInit the call fails, and there is no such memory.
std::optional<Driver::Owner> owner(const Api& api, const void* address) {
    unsigned type = 0;
    int device = 0;
    int syncs = 0;
    std::array asked{CU_POINTER_ATTRIBUTE_MEMORY_TYPE, CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL,
                     CU_POINTER_ATTRIBUTE_SYNC_MEMOPS};
    std::array<void*, 3> answers{&type, &device, &syncs};
    const CUresult result = api.cuPointerGetAttributes(asked.size(), asked.data(), answers.data(), number_of(address));
    if (result != CUDA_SUCCESS || type != CU_MEMORYTYPE_DEVICE) return {};
    return Driver::Owner{device, syncs != 0};
}

class CudaGpu final : public Gpu {
public:
    CudaGpu(const Api& entries, int ordinal) : api_(entries), ordinal_(ordinal) {
        const BlockedSignals signals;
        check(api_.cuInit(0), "cuInit", "Check CUDA_VISIBLE_DEVICES and nvidia-smi.");
        check(api_.cuDeviceGet(&device_, ordinal), "cuDeviceGet", "Check the device's index and CUDA_VISIBLE_DEVICES.");
        check(api_.cuDevicePrimaryCtxRetain(&context_, device_), "cuDevicePrimaryCtxRetain",
              "Check the GPU's compute mode and free memory with nvidia-smi.");
        residence.device = ordinal;
        residence.in_context = [this](FunctionRef<void> action) {
            check(call([&] { return action(), CUDA_SUCCESS; }), "cuCtxPushCurrent",
                  "Do not reset a device that has a heap.");
        };
    }

    [[nodiscard]] PciAddress pci() const override {
        return {attribute(CU_DEVICE_ATTRIBUTE_PCI_DOMAIN_ID), attribute(CU_DEVICE_ATTRIBUTE_PCI_BUS_ID),
                attribute(CU_DEVICE_ATTRIBUTE_PCI_DEVICE_ID)};
    }

    Holding allocate(std::size_t size) override {
        CUdeviceptr memory = 0;
        check(call(api_.cuMemAlloc, &memory, size), concat("cuMemAlloc of ", size_text(size)).c_str(),
              "Lower SHMEM_DEVICE_SIZE.");
        return {address_of(memory), [this, memory](auto) { release(api_.cuMemFree, memory); }};
    }

    Holding allocate_pinned(std::size_t size) override {
        void* memory = nullptr;
        check(call(api_.cuMemHostAlloc, &memory, size, unsigned{CU_MEMHOSTALLOC_PORTABLE}), "cuMemHostAlloc",
              "Leave more of the host's memory free.");
        return {static_cast<std::byte*>(memory), [this](void* same) { release(api_.cuMemFreeHost, same); }};
    }

    void make_synchronous(const void* address) override { set_sync_memops(address); }

    Residence adopt(std::span<std::byte> memory) override {
        for (const std::byte* end : {&memory.front(), &memory.back()})
            if (const auto its = owner(api_, end); !its || its->device != ordinal_)
                throw Error("the ", size_text(memory.size()), " at address ", static_cast<void*>(memory.data()),
                            " are not all memory of CUDA device ", ordinal_,
                            ". Check the base, the size and the index.");
        Residence its = residence;
        its.refuses_sync = !set_sync_memops(memory.data());
        return its;
    }

    // A handle is for a whole allocation.
    std::string share(const std::byte* memory) override {
        CUdeviceptr base = 0;
        std::size_t size = 0;
        Shared shared{};
        check(call(api_.cuMemGetAddressRange, &base, &size, number_of(memory)), "cuMemGetAddressRange",
              from_cuda_malloc);
        check(call(api_.cuIpcGetMemHandle, &shared.handle, base), "cuIpcGetMemHandle", from_cuda_malloc);
        shared.offset = number_of(memory) - base;
        return to_blob(shared);
    }

    Holding open_shared(const std::string& name) override {
        const auto shared = from_blob<Shared>(name);
        CUdeviceptr base = 0;
        check(call(api_.cuIpcOpenMemHandle, &base, shared.handle, unsigned{CU_IPC_MEM_LAZY_ENABLE_PEER_ACCESS}),
              "cuIpcOpenMemHandle",
              "Let each PE see all GPUs of its host; nvidia-smi topo -p2p r shows which are peers.");
        return {address_of(base + shared.offset), [this, base](auto) { release(api_.cuIpcCloseMemHandle, base); }};
    }

    std::unique_ptr<CopyQueue> open_queue() override { return std::make_unique<Stream>(*this); }

private:
    static constexpr const char* from_cuda_malloc = "Only memory from cudaMalloc can be shared.";

    struct Shared {
        CUipcMemHandle handle;
        std::size_t offset;
    };

    // It does not wait for the default stream, where a kernel may in turn be waiting for this PE.
    class Stream final : public CopyQueue {
    public:
        explicit Stream(const CudaGpu& gpu)
            : gpu_(gpu), api_(gpu.api_), most_pitch_(gpu.attribute(CU_DEVICE_ATTRIBUTE_MAX_PITCH)) {
            gpu.check(gpu.call(api_.cuStreamCreate, &stream_, unsigned{CU_STREAM_NON_BLOCKING}), "cuStreamCreate",
                      advice);
        }
        Stream(const Stream&) = delete;
        Stream& operator=(const Stream&) = delete;
        ~Stream() override { gpu_.release(api_.cuStreamDestroy, stream_); }

        void start(const Rows& rows) override {
            const auto suits = [&](std::ptrdiff_t pitch) {
                return pitch >= static_cast<std::ptrdiff_t>(rows.width) && pitch <= most_pitch_;
            };
            if (rows.count > 1 && suits(rows.to_pitch) && suits(rows.from_pitch)) {
                CUDA_MEMCPY2D copy{};
                copy.srcMemoryType = copy.dstMemoryType = CU_MEMORYTYPE_UNIFIED;
                copy.srcDevice = number_of(rows.from);
                copy.dstDevice = number_of(rows.to);
                copy.srcPitch = static_cast<std::size_t>(rows.from_pitch);
                copy.dstPitch = static_cast<std::size_t>(rows.to_pitch);
                copy.WidthInBytes = rows.width;
                copy.Height = rows.count;
                // Within a device it may refuse pitches that cuMemAllocPitch would not have chosen.
                if (gpu_.call(api_.cuMemcpy2DAsync, &copy, stream_) == CUDA_SUCCESS) return;
            }
            rows.for_each([&](std::byte* to, const std::byte* from) {
                require(gpu_.call(api_.cuMemcpyAsync, number_of(to), number_of(from), rows.width, stream_));
            });
        }

        void finish() override { require(gpu_.call(api_.cuStreamSynchronize, stream_)); }

    private:
        static constexpr const char* advice =
            "Check the buffer and the count, and look for an earlier error of a kernel.";

        void require(CUresult result) const {
            if (result != CUDA_SUCCESS)
                fail("a copy failed on CUDA device ", gpu_.ordinal_, ": ", api_.text(result), ". ", advice);
        }

        const CudaGpu& gpu_;
        const Api& api_;
        std::ptrdiff_t most_pitch_;
        CUstream stream_ = nullptr;
    };

    // Memory from cuMemCreate refuses the attribute. The whole context then takes it, where the driver knows how.
    bool set_sync_memops(const void* address) {
        const int yes = 1;
        if (call(api_.cuPointerSetAttribute, &yes, CU_POINTER_ATTRIBUTE_SYNC_MEMOPS, number_of(address)) ==
            CUDA_SUCCESS)
            return true;
        if (is_context_synchronous_) return false;
        constexpr unsigned sync_memops = 0x80;
        unsigned flags = 0;
        const bool is_set = api_.set_context_flags && call(api_.cuCtxGetFlags, &flags) == CUDA_SUCCESS &&
                            call(api_.set_context_flags, flags | sync_memops) == CUDA_SUCCESS;
        for (CUstream stream : {CU_STREAM_LEGACY, CU_STREAM_PER_THREAD})
            check(call(api_.cuStreamSynchronize, stream), "cuStreamSynchronize",
                  "Look for an earlier error of a kernel.");
        is_context_synchronous_ = is_set;
        return false;
    }

    template <class Entry, class... Arguments>
    CUresult call(Entry entry, Arguments... arguments) const {
        if (const CUresult result = api_.cuCtxPushCurrent(context_); result != CUDA_SUCCESS) return result;
        const CUresult result = entry(arguments...);
        CUcontext same = nullptr;
        api_.cuCtxPopCurrent(&same);
        return result;
    }

    // After cudaDeviceReset, or as the process ends, the driver has freed everything itself.
    template <class Entry, class Handle>
    void release(Entry entry, Handle handle) const {
        unsigned flags = 0;
        int is_active = 0;
        if (api_.cuDevicePrimaryCtxGetState(device_, &flags, &is_active) == CUDA_SUCCESS && is_active)
            call(entry, handle);
    }

    void check(CUresult result, const char* what, const char* remedy) const {
        if (result != CUDA_SUCCESS)
            throw Error("", what, " failed on CUDA device ", ordinal_, ": ", api_.text(result), ". ", remedy);
    }

    [[nodiscard]] unsigned attribute(CUdevice_attribute which) const {
        int value = 0;
        check(api_.cuDeviceGetAttribute(&value, which, device_), "cuDeviceGetAttribute", "Check nvidia-smi.");
        return static_cast<unsigned>(value);
    }

    const Api& api_;
    int ordinal_;
    CUdevice device_ = 0;
    CUcontext context_ = nullptr;
    std::atomic<bool> is_context_synchronous_ = false;
};

class CudaDriver final : public Driver {
public:
    explicit CudaDriver(void* library) : api_{library} {}

    std::optional<Owner> owner_of(const void* address) override { return owner(api_, address); }

    std::optional<int> current_device() override {
        CUdevice current = 0;
        if (api_.cuCtxGetDevice(&current) != CUDA_SUCCESS) return {};
        CUdevice device = 0;
        for (int ordinal = 0; api_.cuDeviceGet(&device, ordinal) == CUDA_SUCCESS; ++ordinal)
            if (device == current) return ordinal;
        return {};
    }

    bool has_context() override {
        CUdevice device = 0;
        unsigned flags = 0;
        int is_active = 0;
        for (int ordinal = 0; !is_active && api_.cuDeviceGet(&device, ordinal) == CUDA_SUCCESS; ++ordinal)
            api_.cuDevicePrimaryCtxGetState(device, &flags, &is_active);
        return is_active || current_device();
    }

    std::unique_ptr<Gpu> open(int device) override { return std::make_unique<CudaGpu>(api_, device); }

private:
    Api api_;
};

}  // namespace

std::unique_ptr<Driver> cuda_driver(void* library) { return std::make_unique<CudaDriver>(library); }

}  // namespace railshmem

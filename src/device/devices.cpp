#include "device/devices.hpp"

#include <dlfcn.h>
#include <link.h>
#include <pthread.h>
#include <unistd.h>

#include <map>
#include <mutex>

#include "base/error.hpp"
#include "base/process_statistic.hpp"
#include "device/executable_names.hpp"

namespace railshmem {
namespace {

struct Vendor {
    int type;
    const char* name;
    const char* library;
    const char* interface;
    std::unique_ptr<Driver> (*driver)(void* library);  // null if this build has none
    const char* remedy;                                // for that case
};

#ifdef RAILSHMEM_HAVE_CUDA
constexpr auto cuda = cuda_driver;
#else
constexpr auto cuda = nullptr;
#endif

constexpr std::array vendors{
    Vendor{1, "CUDA", "libcuda.so.1", "FI_HMEM_CUDA", cuda, "Configure it --with-cuda."},
    Vendor{0, "Level Zero", "libze_loader.so.1", "FI_HMEM_ZE", nullptr, "Use memory of the host, or of a CUDA device."},
};

// A process has one driver, and keeps it and its devices until it ends.
struct Loaded {
    const Vendor& vendor;
    std::unique_ptr<Driver> driver;
    std::map<int, std::unique_ptr<Gpu>> gpus{};
};
std::mutex mutex;
std::atomic<Loaded*> loaded = nullptr;

link_map stand_in;
link_map* const always_a_library = &stand_in;

// The library stays open, so that its entry is never freed.
link_map* last_library() {
    std::string name;
    dl_iterate_phdr(
        [](dl_phdr_info* library, std::size_t, void* last) {
            *static_cast<std::string*>(last) = library->dlpi_name;
            return 0;
        },
        &name);
    link_map* entry = nullptr;
    if (void* library = dlopen(name.c_str(), RTLD_LAZY | RTLD_NOLOAD))
        dlinfo(library, RTLD_DI_LINKMAP, static_cast<void*>(&entry));
    return entry;
}

// The linker is not called with the mutex held, since a library's constructor may call us with the linker's.
Loaded& adopt(const Vendor& vendor, void* library) {
    auto fresh = std::make_unique<Loaded>(Loaded{vendor, vendor.driver(library)});
    const std::lock_guard lock(mutex);
    if (!loaded) loaded = fresh.release();
    next_library = &always_a_library;
    return *loaded;
}

Loaded* find_driver() {
    if (Loaded* known = loaded.load(std::memory_order_acquire); known || !may_have_devices()) return known;
    // First, so that a driver which the search misses is chained behind it.
    const link_map* last = last_library();
    for (const Vendor& vendor : vendors)
        if (void* library = vendor.driver ? dlopen(vendor.library, RTLD_LAZY | RTLD_NOLOAD) : nullptr)
            return &adopt(vendor, library);
    const std::lock_guard lock(mutex);
    if (last && !loaded) next_library = &last->l_next;
    return loaded;
}

// This thread's stack, and malloc's main heap. libfabric may have loaded the driver into a program that has no use for
// it, and a question to it costs more than a small put.
bool is_plainly_on_host(const void* address) {
    static const std::uintptr_t first_break = process_statistic(47);
    thread_local const auto stack = [] {
        pthread_attr_t attributes;
        void* lowest = nullptr;
        std::size_t size = 0;
        if (pthread_getattr_np(pthread_self(), &attributes) == 0) {
            pthread_attr_getstack(&attributes, &lowest, &size);
            pthread_attr_destroy(&attributes);
        }
        return std::pair(reinterpret_cast<std::uintptr_t>(lowest), reinterpret_cast<std::uintptr_t>(lowest) + size);
    }();
    const auto number = reinterpret_cast<std::uintptr_t>(address);
    // Below the present frame, the main thread's stack may not have grown yet, and anything may lie there.
    const auto frame = reinterpret_cast<std::uintptr_t>(__builtin_frame_address(0));
    return (stack.first <= frame && frame <= number && number < stack.second) ||
           (first_break != 0 && first_break <= number && number < reinterpret_cast<std::uintptr_t>(sbrk(0)));
}

Loaded& load_driver(const Vendor& vendor) {
    if (!vendor.driver) throw Error("this build of RailSHMEM does not support ", vendor.name, ". ", vendor.remedy);
    if (Loaded* known = loaded) return *known;
    void* library = dlopen(vendor.library, RTLD_NOW);
    if (!library)
        throw Error("cannot load the ", vendor.name, " driver: ", dlerror(), ". Run on a host with such a GPU.");
    return adopt(vendor, library);
}

Gpu& gpu_of(Loaded& known, int device) {
    const std::lock_guard lock(mutex);
    std::unique_ptr<Gpu>& gpu = known.gpus[device];
    if (!gpu) (gpu = known.driver->open(device))->residence.interface = known.vendor.interface;
    return *gpu;
}

}  // namespace

constinit std::atomic<link_map* const*> next_library = &always_a_library;

bool is_driver_loaded() { return ending_job_on_error(find_driver); }

bool program_uses_gpus() {
    if (!supports_devices) return false;
    // A section of kernels, as nvcc makes, or a library that it needs.
    if (executable_names({".nv_fatbin", "libcudart.so", "libcuda.so"})) return true;
    Loaded* known = find_driver();
    return known && known->driver->has_context();
}

Gpu* gpu_holding(const void* address) {
    if (is_plainly_on_host(address)) return nullptr;
    return ending_job_on_error([&]() -> Gpu* {
        Loaded* known = find_driver();
        const std::optional<Driver::Owner> owner = known ? known->driver->owner_of(address) : std::nullopt;
        if (!owner) return nullptr;
        Gpu& gpu = gpu_of(*known, owner->device);
        if (!owner->is_synchronous) gpu.make_synchronous(address);
        return &gpu;
    });
}

Gpu& open_gpu(int type, int device) {
    for (const Vendor& vendor : vendors)
        if (vendor.type == type) return gpu_of(load_driver(vendor), device);
    throw Error("the device type is ", type, ". Use SHMEMX_EXTERNAL_HEAP_CUDA or SHMEMX_EXTERNAL_HEAP_HOST.");
}

Gpu& current_gpu(Gpu* usual) {
    Loaded* found = find_driver();
    Loaded& known = found ? *found : load_driver(vendors.front());
    const std::optional<int> device = known.driver->current_device();
    return !device && usual ? *usual : gpu_of(known, device.value_or(0));
}

}  // namespace railshmem

// Copies and kernels. An asynchronous copy mostly happens only when its stream is waited for, and sometimes at once.
// The program's kernels and reads happen at once, so that they find data that is late. Its fills are late themselves.
#include <cstring>
#include <map>
#include <random>
#include <utility>
#include <vector>

#include "driver.hpp"

namespace imitation {
namespace {

struct Copy {
    CUdeviceptr to;
    CUdeviceptr from;
    std::size_t size;

    [[nodiscard]] bool is_valid() const { return backing(to, size) && backing(from, size); }
    void run() const {
        if (!is_valid()) abort_with("memory was freed before its copy had ended");
        if (to - from < size || from - to < size) abort_with("the two sides of a copy overlap");
        std::memcpy(backing(to, size), backing(from, size), size);
    }
};

struct Stream {
    CUcontext context;
    std::vector<Copy> waiting{};

    void run() {
        for (const Copy& copy : std::exchange(waiting, {})) copy.run();
    }
};

std::map<CUstream, Stream>& streams() {
    static auto* const all = new std::map<CUstream, Stream>;
    return *all;
}

Stream* find(CUstream handle) {
    const auto found = streams().find(handle);
    return found != streams().end() && found->second.context == current_context() ? &found->second : nullptr;
}

CUresult start(CUstream handle, const std::vector<Copy>& copies) {
    static std::minstd_rand chance;  // NOLINT(cert-msc32-c,cert-msc51-cpp)
    Stream* stream = find(handle);
    if (!stream) return CUDA_ERROR_INVALID_HANDLE;
    if (!std::all_of(copies.begin(), copies.end(), std::mem_fn(&Copy::is_valid))) return CUDA_ERROR_INVALID_VALUE;
    stream->waiting.insert(stream->waiting.end(), copies.begin(), copies.end());
    if (chance() % 4 == 0) stream->run();
    return CUDA_SUCCESS;
}

template <class Handle>
Handle fresh_handle() {
    static std::uintptr_t last = 0x1000;
    return reinterpret_cast<Handle>(++last);  // NOLINT(performance-no-int-to-ptr)
}

std::vector<std::function<void()>> late_fills;

}  // namespace

void finish_default_stream() {
    for (const auto& fill : std::exchange(late_fills, {})) fill();
}

}  // namespace imitation

using namespace imitation;

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name)

CUresult cuStreamCreate(CUstream* handle, unsigned flags) {
    IN_CONTEXT();
    if (flags != CU_STREAM_NON_BLOCKING) abort_with("cuStreamCreate: this stream would wait for the program's kernels");
    streams()[*handle = fresh_handle<CUstream>()] = {current_context()};
    return CUDA_SUCCESS;
}

CUresult cuStreamSynchronize(CUstream handle) {
    IN_CONTEXT();
    if (handle == CU_STREAM_LEGACY || handle == CU_STREAM_PER_THREAD) return finish_default_stream(), CUDA_SUCCESS;
    if (!find(handle)) return CUDA_ERROR_INVALID_HANDLE;
    find(handle)->run();
    return CUDA_SUCCESS;
}

CUresult cuStreamDestroy(CUstream handle) {
    const auto lock = lock_driver();
    if (check_context() != CUDA_SUCCESS || !find(handle))
        abort_with("cuStreamDestroy: the stream or its context is gone");
    find(handle)->run();
    streams().erase(handle);
    return CUDA_SUCCESS;
}

CUresult cuMemcpyAsync(CUdeviceptr to, CUdeviceptr from, std::size_t size, CUstream stream) {
    IN_CONTEXT();
    return start(stream, {{to, from, size}});
}

CUresult cuMemcpy2DAsync(const CUDA_MEMCPY2D* plane, CUstream stream) {
    IN_CONTEXT();
    if (plane->srcMemoryType != CU_MEMORYTYPE_UNIFIED || plane->dstMemoryType != CU_MEMORYTYPE_UNIFIED ||
        plane->srcXInBytes + plane->srcY + plane->dstXInBytes + plane->dstY != 0)
        abort_with("cuMemcpy2DAsync: only unified addresses without offsets are imitated");
    const auto [least, most] = std::minmax(plane->srcPitch, plane->dstPitch);
    const bool is_within_device = is_device_memory(plane->srcDevice) && is_device_memory(plane->dstDevice);
    if (least < plane->WidthInBytes || most > 1 << 16 || (is_within_device && (least | most) % 512 != 0))
        return CUDA_ERROR_INVALID_VALUE;
    std::vector<Copy> rows;
    rows.reserve(plane->Height);
    for (std::size_t row = 0; row < plane->Height; ++row)
        rows.push_back(
            {plane->dstDevice + row * plane->dstPitch, plane->srcDevice + row * plane->srcPitch, plane->WidthInBytes});
    return start(stream, rows);
}

CUresult cuMemcpy(CUdeviceptr to, CUdeviceptr from, std::size_t size) {
    IN_CONTEXT();
    finish_default_stream();
    const Copy copy{to, from, size};
    return copy.is_valid() ? (copy.run(), CUDA_SUCCESS) : CUDA_ERROR_INVALID_VALUE;
}

CUresult cuMemsetD32(CUdeviceptr to, unsigned value, std::size_t count) {
    IN_CONTEXT();
    auto* words = reinterpret_cast<unsigned*>(backing(to, count * sizeof value));
    if (!words || !is_device_memory(to) || to % sizeof value != 0) return CUDA_ERROR_INVALID_VALUE;
    late_fills.emplace_back([=] { std::fill_n(words, count, value); });
    if (is_synchronous(to)) finish_default_stream();
    return CUDA_SUCCESS;
}

// It leaves the library's streams alone, or it would hide their lateness.
CUresult cuCtxSynchronize() {
    IN_CONTEXT();
    finish_default_stream();
    return CUDA_SUCCESS;
}

CUresult cuModuleLoadData(CUmodule* module, const void* /*image*/) {
    IN_CONTEXT();
    *module = fresh_handle<CUmodule>();
    return CUDA_SUCCESS;
}

// The one kernel is that of the tests: copy_bytes(to, from, size).
CUresult cuModuleGetFunction(CUfunction* function, CUmodule /*module*/, const char* name) {
    IN_CONTEXT();
    *function = fresh_handle<CUfunction>();
    return std::strcmp(name, "copy_bytes") == 0 ? CUDA_SUCCESS : CUDA_ERROR_NOT_FOUND;
}

CUresult cuLaunchKernel(CUfunction, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, CUstream,
                        void** parameters, void**) {
    IN_CONTEXT();
    const auto word = [&](int number) { return *static_cast<CUdeviceptr*>(parameters[number]); };
    if (!is_device_memory(word(0)) || !is_device_memory(word(1))) return CUDA_ERROR_ILLEGAL_ADDRESS;
    return cuMemcpy(word(0), word(1), word(2));
}

// NOLINTEND(readability-inconsistent-declaration-parameter-name)

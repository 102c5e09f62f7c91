// Start-up, devices and contexts.
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <vector>

#include "driver.hpp"

namespace imitation {
namespace {

bool has_started = false;
std::array<CUctx_st, 8> primaries{};
thread_local std::vector<CUcontext> stack;

CUresult check_device(CUdevice device) {
    if (!has_started) return CUDA_ERROR_NOT_INITIALIZED;
    return device >= 0 && device < setting("IMITATION_DEVICES", 2) ? CUDA_SUCCESS : CUDA_ERROR_INVALID_DEVICE;
}

}  // namespace

std::unique_lock<std::recursive_mutex> lock_driver() {
    static auto* const mutex = new std::recursive_mutex;
    return std::unique_lock(*mutex);
}

bool is_initialized() { return has_started; }
CUcontext current_context() { return stack.empty() ? nullptr : stack.back(); }

CUresult check_context() {
    if (!has_started) return CUDA_ERROR_NOT_INITIALIZED;
    if (!current_context()) return CUDA_ERROR_INVALID_CONTEXT;
    return current_context()->is_active ? CUDA_SUCCESS : CUDA_ERROR_CONTEXT_IS_DESTROYED;
}

long setting(const char* name, long otherwise) {
    const char* text = std::getenv(name);
    return text && *text ? std::strtol(text, nullptr, 0) : otherwise;
}

void abort_with(const std::string& reason) {
    std::fprintf(stderr, "imitated driver: %s\n", reason.c_str());
    std::signal(SIGABRT, SIG_DFL);
    std::abort();
}

}  // namespace imitation

using namespace imitation;

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name)

CUresult cuInit(unsigned flags) {
    const auto lock = lock_driver();
    if (flags != 0) return CUDA_ERROR_INVALID_VALUE;
    has_started = setting("IMITATION_DEVICES", 2) > 0;
    return has_started ? CUDA_SUCCESS : CUDA_ERROR_NO_DEVICE;
}

CUresult cuGetErrorString(CUresult result, const char** text) {
    switch (result) {
        case CUDA_ERROR_OUT_OF_MEMORY: *text = "out of memory"; break;
        case CUDA_ERROR_NO_DEVICE: *text = "no device"; break;
        case CUDA_ERROR_INVALID_DEVICE: *text = "no such device"; break;
        case CUDA_ERROR_INVALID_VALUE: *text = "bad argument"; break;
        default: *text = nullptr;
    }
    return *text ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
}

CUresult cuDeviceGetCount(int* count) {
    const auto lock = lock_driver();
    *count = static_cast<int>(setting("IMITATION_DEVICES", 2));
    return check_device(0);
}

CUresult cuDeviceGet(CUdevice* device, int ordinal) {
    const auto lock = lock_driver();
    return check_device(*device = ordinal);
}

// Device n is at 0000:n1:1c.0.
CUresult cuDeviceGetAttribute(int* value, CUdevice_attribute attribute, CUdevice device) {
    const auto lock = lock_driver();
    switch (attribute) {
        case CU_DEVICE_ATTRIBUTE_PCI_DOMAIN_ID: *value = 0; break;
        case CU_DEVICE_ATTRIBUTE_PCI_BUS_ID: *value = 16 * device + 1; break;
        case CU_DEVICE_ATTRIBUTE_PCI_DEVICE_ID: *value = 0x1c; break;
        case CU_DEVICE_ATTRIBUTE_MAX_PITCH: *value = 1 << 16; break;
        default: abort_with("cuDeviceGetAttribute: this attribute is not imitated");
    }
    return check_device(device);
}

CUresult cuDevicePrimaryCtxRetain(CUcontext* context, CUdevice device) {
    const auto lock = lock_driver();
    if (check_device(device) == CUDA_SUCCESS)
        *(*context = &primaries.at(device)) = {device, true, primaries.at(device).flags};
    return check_device(device);
}

CUresult cuDevicePrimaryCtxGetState(CUdevice device, unsigned* flags, int* is_active) {
    const auto lock = lock_driver();
    *flags = 0;
    if (check_device(device) == CUDA_SUCCESS) *is_active = primaries.at(device).is_active;
    return check_device(device);
}

CUresult cuDevicePrimaryCtxReset(CUdevice device) {
    const auto lock = lock_driver();
    if (check_device(device) != CUDA_SUCCESS) return check_device(device);
    free_memory_of(&primaries.at(device));
    primaries.at(device).is_active = false;
    return CUDA_SUCCESS;
}

CUresult cuCtxPushCurrent(CUcontext context) {
    const auto lock = lock_driver();
    if (!has_started) return CUDA_ERROR_NOT_INITIALIZED;
    if (std::none_of(primaries.begin(), primaries.end(), [&](CUctx_st& one) { return &one == context; }))
        return CUDA_ERROR_INVALID_CONTEXT;
    stack.push_back(context);
    return CUDA_SUCCESS;
}

CUresult cuCtxPopCurrent(CUcontext* context) {
    if (stack.empty()) return CUDA_ERROR_INVALID_CONTEXT;
    *context = stack.back();
    stack.pop_back();
    return CUDA_SUCCESS;
}

CUresult cuCtxSetCurrent(CUcontext context) {
    if (!stack.empty()) stack.pop_back();
    return context ? cuCtxPushCurrent(context) : CUDA_SUCCESS;
}

CUresult cuCtxGetFlags(unsigned* flags) {
    IN_CONTEXT();
    *flags = current_context()->flags;
    return CUDA_SUCCESS;
}

CUresult cuCtxSetFlags(unsigned flags) {
    IN_CONTEXT();
    if (setting("IMITATION_OLD", 0)) return CUDA_ERROR_NOT_SUPPORTED;
    current_context()->flags = flags;
    return CUDA_SUCCESS;
}

CUresult cuCtxGetDevice(CUdevice* device) {
    IN_CONTEXT();
    *device = current_context()->device;
    return CUDA_SUCCESS;
}

// NOLINTEND(readability-inconsistent-declaration-parameter-name)

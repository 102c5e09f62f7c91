// What the runtime needs of a GPU's driver. Each vendor has one file that provides it, and a row in devices.cpp.
#pragma once

#include <cstddef>
#include <memory>
#include <optional>
#include <span>
#include <string>

#include "base/pci_address.hpp"
#include "base/residence.hpp"

namespace railshmem {

// A copy of `count` runs of `width` bytes, whose starts lie a pitch apart.
struct Rows {
    std::byte* to;
    const std::byte* from;
    std::size_t width;
    std::size_t count = 1;
    std::ptrdiff_t to_pitch = 0;
    std::ptrdiff_t from_pitch = 0;

    template <class Action>
    void for_each(const Action& action) const {
        for (std::ptrdiff_t row = 0; row < static_cast<std::ptrdiff_t>(count); ++row)
            action(to + row * to_pitch, from + row * from_pitch);
    }
};

// Memory of the driver's, which goes back to it with the last owner.
using Holding = std::shared_ptr<std::byte>;

// Copies between any two kinds of memory, in order, and beside the program's kernels. A failure ends the job.
class CopyQueue {
public:
    virtual ~CopyQueue() = default;
    virtual void start(const Rows& rows) = 0;
    // Returns when all have ended.
    virtual void finish() = 0;
};

// Any thread may use it, and finds its own current device unchanged. All of this throws Error.
class Gpu {
public:
    virtual ~Gpu() = default;
    [[nodiscard]] virtual PciAddress pci() const = 0;
    virtual Holding allocate(std::size_t size) = 0;
    // Memory of the host that copies reach without the CPU.
    virtual Holding allocate_pinned(std::size_t size) = 0;
    // The program's blocking copies and fills may return before their data has landed, and we would not wait for it.
    // This waits for those on the allocation, and makes later ones wait themselves.
    virtual void make_synchronous(const void* address) = 0;
    // Readies memory to be a heap, or refuses it if it is not all this device's.
    virtual Residence adopt(std::span<std::byte> memory) = 0;
    // A name for the memory, of at most 120 bytes, with which another process of the host can open it.
    virtual std::string share(const std::byte* memory) = 0;
    virtual Holding open_shared(const std::string& name) = 0;
    virtual std::unique_ptr<CopyQueue> open_queue() = 0;

    Residence residence;
};

// Devices have the numbers that the program knows them by.
class Driver {
public:
    virtual ~Driver() = default;
    struct Owner {
        int device;
        bool is_synchronous;  // as after make_synchronous
    };
    // Nothing for the host's memory.
    virtual std::optional<Owner> owner_of(const void* address) = 0;
    // Nothing if the calling thread has chosen none.
    virtual std::optional<int> current_device() = 0;
    virtual bool has_context() = 0;
    // Throws Error.
    virtual std::unique_ptr<Gpu> open(int device) = 0;
};

// `library` is the driver's, from dlopen. Throws Error.
std::unique_ptr<Driver> cuda_driver(void* library);

}  // namespace railshmem

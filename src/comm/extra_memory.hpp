// The extra heaps as the operations see them, and the means of copying on GPUs.
#pragma once

#include <functional>
#include <list>
#include <map>
#include <mutex>

#include "comm/routes.hpp"
#include "device/devices.hpp"
#include "network/link/transfer.hpp"

namespace railshmem {

class CopyServer;

struct ExtraHeap {
    Segment segment;
    Extent memory;
    Gpu* gpu;                           // null on the host
    bool is_registered = false;         // with the NICs of all PEs
    std::map<int, std::byte*> bases{};  // by PE: ours, and the neighbours' that the driver has opened here
};

class ExtraMemory {
public:
    // What one thread needs to copy on a GPU, and to stage its memory for the network.
    struct StagingBuffer {
        static constexpr std::size_t buffers = 4;
        static constexpr std::size_t buffer_size = 512 << 10;

        Gpu* gpu;
        std::unique_ptr<CopyQueue> queue;
        Holding pinned{};  // from the first use
        bool is_taken = false;
    };
    struct Release {
        void operator()(StagingBuffer* staging) const { store_word(&staging->is_taken, false); }
    };
    using TakenStaging = std::unique_ptr<StagingBuffer, Release>;

    // Says which of our rails are near a GPU.
    std::function<RailSet(const Gpu&)> find_near_rails = [](const Gpu&) { return any_rail; };
    CopyServer* copy_server = nullptr;  // from the first extra heap on

    // Null until it is added.
    [[nodiscard]] const ExtraHeap* heap(std::size_t extra) const {
        return heaps_[extra].load(std::memory_order_acquire);
    }
    void add(const ExtraHeap& heap) { heaps_[heap.segment - segment_count] = &heap; }

    // These end the job if the driver refuses.
    TakenStaging take_staging(Gpu& gpu);
    std::byte* buffer(StagingBuffer& staging, std::size_t number);
    RailSet rails_near(const Gpu& gpu);

    // Between memory of any kind. `gpu` holds one side, or is null if both are the host's.
    void copy(Gpu* gpu, const Rows& rows);

private:
    std::array<std::atomic<const ExtraHeap*>, extra_count> heaps_{};
    std::mutex mutex_;  // for the rest
    std::list<StagingBuffer> staging_;
    std::map<const Gpu*, RailSet> near_rails_;
    std::atomic<unsigned> pinned_count_ = 0;
};

// The one that holds the address, or null.
const ExtraHeap* extra_heap_of(const void* address);

// Where the program can load a PE's symmetric byte from, or null.
void* loadable(const void* address, int pe);

// Like gpu_holding, but it asks the driver only about memory that is not symmetric.
Gpu* find_gpu_of_buffer(const void* address);
inline Gpu* gpu_of_buffer(const void* address) { return may_have_devices() ? find_gpu_of_buffer(address) : nullptr; }

// Copies within this PE, whatever memory holds the two.
void copy_with_devices(void* to, const void* from, std::size_t size);
inline void copy_anywhere(void* to, const void* from, std::size_t size) {
    if (size > 0) may_have_devices() ? copy_with_devices(to, from, size) : copy_bytes(to, from, size);
}

}  // namespace railshmem

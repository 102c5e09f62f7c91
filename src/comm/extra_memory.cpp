#include "comm/extra_memory.hpp"

#include "comm/delays.hpp"
#include "comm/observer.hpp"
#include "network/network.hpp"

namespace railshmem {

ExtraMemory::TakenStaging ExtraMemory::take_staging(Gpu& gpu) {
    const std::lock_guard lock(mutex_);
    auto staging = std::find_if(staging_.begin(), staging_.end(),
                                [&](const StagingBuffer& one) { return one.gpu == &gpu && !load_word(&one.is_taken); });
    if (staging == staging_.end())
        staging = staging_.insert(staging, {&gpu, ending_job_on_error([&] { return gpu.open_queue(); })});
    staging->is_taken = true;
    return TakenStaging(&*staging);
}

std::byte* ExtraMemory::buffer(StagingBuffer& staging, std::size_t number) {
    if (!staging.pinned) {
        constexpr std::size_t size = StagingBuffer::buffers * StagingBuffer::buffer_size;
        staging.pinned = ending_job_on_error([&] { return staging.gpu->allocate_pinned(size); });
        // A rail has only so many keys.
        if (pinned_count_++ < 16) routes.network->offer({staging.pinned.get(), size});
    }
    return staging.pinned.get() + number % StagingBuffer::buffers * StagingBuffer::buffer_size;
}

RailSet ExtraMemory::rails_near(const Gpu& gpu) {
    const std::lock_guard lock(mutex_);
    RailSet& rails = near_rails_[&gpu];
    if (rails == 0) rails = ending_job_on_error([&] { return find_near_rails(gpu); });
    return rails;
}

void ExtraMemory::copy(Gpu* gpu, const Rows& rows) {
    if (!gpu) return rows.for_each([&](std::byte* to, const std::byte* from) { copy_bytes(to, from, rows.width); });
    if (rows.to == rows.from && rows.to_pitch == rows.from_pitch) return;
    const TakenStaging staging = take_staging(*gpu);
    staging->queue->start(rows);
    staging->queue->finish();
}

const ExtraHeap* extra_heap_of(const void* address) {
    for (std::size_t extra = 0; extra < extra_count && routes.extra; ++extra)
        if (const ExtraHeap* heap = routes.extra->heap(extra); heap && heap->memory.holds(address, 1)) return heap;
    return nullptr;
}

void* loadable(const void* address, int pe) {
    if (routes.delayer) routes.delayer->has_lent_pointers = true;
    if (routes.observer) routes.observer->lends_pointers();
    const ExtraHeap* heap = pe == routes.me && !is_symmetric(address, 1) ? extra_heap_of(address) : nullptr;
    return heap && !heap->gpu ? const_cast<void*>(address) : reach(address, 1, pe);
}

Gpu* find_gpu_of_buffer(const void* address) {
    // The first test also resets may_have_devices, if the library that was loaded is no driver.
    if (!is_driver_loaded() || is_symmetric(address, 1)) return nullptr;
    const ExtraHeap* heap = extra_heap_of(address);
    return heap ? heap->gpu : gpu_holding(address);
}

void copy_with_devices(void* to, const void* from, std::size_t size) {
    Gpu* gpu = gpu_of_buffer(to);
    routes.extra->copy(gpu ? gpu : gpu_of_buffer(from),
                       {static_cast<std::byte*>(to), static_cast<const std::byte*>(from), size});
}

}  // namespace railshmem

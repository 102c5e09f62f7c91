#include "comm/extra_memory.hpp"

#include "comm/delays.hpp"
#include "network/network.hpp"

namespace railshmem {

ExtraMemory::TakenBay ExtraMemory::take_bay(Gpu& gpu) {
    const std::lock_guard lock(mutex_);
    auto bay = std::find_if(bays_.begin(), bays_.end(),
                            [&](const Bay& one) { return one.gpu == &gpu && !load_word(&one.is_taken); });
    if (bay == bays_.end()) bay = bays_.insert(bay, {&gpu, ending_job_on_error([&] { return gpu.open_queue(); })});
    bay->is_taken = true;
    return TakenBay(&*bay);
}

std::byte* ExtraMemory::buffer(Bay& bay, std::size_t number) {
    if (!bay.pinned) {
        constexpr std::size_t size = Bay::buffers * Bay::buffer_size;
        bay.pinned = ending_job_on_error([&] { return bay.gpu->allocate_pinned(size); });
        // A rail has only so many keys.
        if (pinned_bays_++ < 16) routes.network->freight().offer({bay.pinned.get(), size});
    }
    return bay.pinned.get() + number % Bay::buffers * Bay::buffer_size;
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
    const TakenBay bay = take_bay(*gpu);
    bay->queue->start(rows);
    bay->queue->finish();
}

const ExtraHeap* extra_heap_of(const void* address) {
    for (std::size_t extra = 0; extra < extra_count && routes.extra; ++extra)
        if (const ExtraHeap* heap = routes.extra->heap(extra); heap && heap->memory.holds(address, 1)) return heap;
    return nullptr;
}

void* loadable(const void* address, int pe) {
    if (routes.delayer) routes.delayer->has_lent_pointers = true;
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

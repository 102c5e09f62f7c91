#include "comm/porter.hpp"

#include "base/thread.hpp"
#include "comm/wait.hpp"
#include "memory/symmetric_memory.hpp"

namespace railshmem {

Porter::Desk& Porter::desk_of(int pe) {
    return *reinterpret_cast<Desk*>(routes.bases[scratch_segment][pe] + SymmetricMemory::scratch_size);
}

Porter::Porter(ExtraMemory& memory, std::vector<int> neighbours) : memory_(memory), neighbours_(std::move(neighbours)) {
    sem_init(&own_.bell, 1, 0);
    thread_ = start_thread("shmem-porter", [this, me = static_cast<std::uint32_t>(routes.me)] {
        current_routine = "a neighbour's operation";
        while (!is_stopping_) {
            sem_wait(&own_.bell);
            for (const int pe : neighbours_)
                if (Desk& desk = desk_of(pe); load_word(&desk.target) == me + 1) serve(desk);
        }
    });
}

Porter::~Porter() {
    is_stopping_ = true;
    sem_post(&own_.bell);
    thread_.join();
}

void Porter::serve(Desk& desk) {
    const Location place = desk.haul.remote;
    const ExtraHeap& heap = *memory_.heap(place.extra());
    std::byte* there = heap.memory.base + place.offset();
    if (desk.atomic)
        apply_atomic(there, *desk.atomic, desk.data.data());
    else
        memory_.copy(heap.gpu, desk.haul.remote_half(desk.data.data()).rows(there));
    store_word(&desk.target, 0U);
}

void Porter::submit(int pe) {
    store_word(&own_.target, static_cast<std::uint32_t>(pe) + 1);
    sem_post(&desk_of(pe).bell);
    wait_for(
        Waiter::library, [&] { return load_word(&own_.target) == 0; },
        [&] { return concat("PE ", pe, " to carry out an operation on its heap"); });
}

void Porter::move(const Haul& haul, Gpu* gpu, int pe) {
    const Pieces pieces(haul, own_.data.size());
    for (std::size_t number = 0; number < pieces.size(); ++number) {
        const std::lock_guard lock(mutex_);
        own_.haul = pieces[number];
        own_.atomic.reset();
        const Rows rows = own_.haul.local_half(own_.data.data());
        if (haul.direction == outward) memory_.copy(gpu, rows);
        submit(pe);
        if (haul.direction == inward) memory_.copy(gpu, rows);
    }
}

void Porter::apply(Location target, const Atomic& atomic, void* result, int pe) {
    const std::lock_guard lock(mutex_);
    own_.haul.remote = target;
    own_.atomic = atomic;
    submit(pe);
    if (result) std::memcpy(result, own_.data.data(), atomic.size);
}

}  // namespace railshmem

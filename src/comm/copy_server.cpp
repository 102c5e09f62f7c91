#include "comm/copy_server.hpp"

#include "base/thread.hpp"
#include "comm/wait.hpp"
#include "memory/symmetric_memory.hpp"

namespace railshmem {

CopyServer::Slot& CopyServer::slot_of(int pe) {
    return *reinterpret_cast<Slot*>(routes.bases[scratch_segment][pe] + SymmetricMemory::scratch_size);
}

CopyServer::CopyServer(ExtraMemory& memory, std::vector<int> neighbours)
    : memory_(memory), neighbours_(std::move(neighbours)) {
    sem_init(&own_.bell, 1, 0);
    thread_ = start_thread("shmem-copy", [this, me = static_cast<std::uint32_t>(routes.me)] {
        current_call.routine = "a neighbour's operation";
        while (!is_stopping_) {
            sem_wait(&own_.bell);
            for (const int pe : neighbours_)
                if (Slot& slot = slot_of(pe); load_word(&slot.target) == me + 1) serve(slot);
        }
    });
}

CopyServer::~CopyServer() {
    is_stopping_ = true;
    sem_post(&own_.bell);
    thread_.join();
}

void CopyServer::serve(Slot& slot) {
    const Location place = slot.transfer.remote;
    const ExtraHeap& heap = *memory_.heap(place.extra());
    std::byte* there = heap.memory.base + place.offset();
    if (slot.atomic)
        apply_atomic(there, *slot.atomic, slot.data.data());
    else
        memory_.copy(heap.gpu, slot.transfer.remote_half(slot.data.data()).rows(there));
    store_word(&slot.target, 0U);
}

void CopyServer::submit(int pe) {
    store_word(&own_.target, static_cast<std::uint32_t>(pe) + 1);
    sem_post(&slot_of(pe).bell);
    wait_for(
        Waiter::library, [&] { return load_word(&own_.target) == 0; },
        [&] { return Awaited{concat("PE ", pe, " to carry out an operation on its heap"), pe}; });
}

void CopyServer::move(const Transfer& transfer, Gpu* gpu, int pe) {
    const Pieces pieces(transfer, own_.data.size());
    for (std::size_t number = 0; number < pieces.size(); ++number) {
        const std::lock_guard lock(mutex_);
        own_.transfer = pieces[number];
        own_.atomic.reset();
        const Rows rows = own_.transfer.local_half(own_.data.data());
        if (transfer.direction == outward) memory_.copy(gpu, rows);
        submit(pe);
        if (transfer.direction == inward) memory_.copy(gpu, rows);
    }
}

void CopyServer::apply(Location target, const Atomic& atomic, void* result, int pe) {
    const std::lock_guard lock(mutex_);
    own_.transfer.remote = target;
    own_.atomic = atomic;
    submit(pe);
    if (result) std::memcpy(result, own_.data.data(), atomic.size);
}

}  // namespace railshmem

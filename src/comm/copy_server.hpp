// Reaches an extra heap of a neighbour that this process can neither map nor open: a thread of the neighbour's does the
// work. Each PE has a slot in shared memory, where it lays one request at a time.
#pragma once

#include <semaphore.h>

#include <thread>

#include "comm/extra_memory.hpp"
#include "comm/pieces.hpp"

namespace railshmem {

class CopyServer {
public:
    // It starts as zeros, behind the slots of the scratch segment.
    struct alignas(4096) Slot {
        sem_t bell;                         // of this PE's thread
        std::array<char, 128> shared_name;  // of an extra heap that is being added; the first byte is its length
        std::uint32_t target;               // the PE that is to serve the request, plus 1; it resets this when it has
        Transfer transfer;
        std::optional<Atomic> atomic;
        alignas(64) std::array<std::byte, 256 << 10> data;
    };
    static Slot& slot_of(int pe);

    // `neighbours` are the other PEs whose memory is mapped.
    CopyServer(ExtraMemory& memory, std::vector<int> neighbours);
    CopyServer(const CopyServer&) = delete;
    CopyServer& operator=(const CopyServer&) = delete;
    ~CopyServer();

    // These return once the neighbour is done. `gpu` holds the local bytes, or is null.
    void move(const Transfer& transfer, Gpu* gpu, int pe);
    void apply(Location target, const Atomic& atomic, void* result, int pe);

private:
    void submit(int pe);
    void serve(Slot& slot);

    ExtraMemory& memory_;
    std::vector<int> neighbours_;
    Slot& own_ = slot_of(routes.me);
    std::mutex mutex_;  // for our slot
    std::atomic<bool> is_stopping_ = false;
    std::thread thread_;
};

}  // namespace railshmem

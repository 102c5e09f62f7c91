// Adds the heap on the GPU and the heap that the program supplies, and owns what they need.
#pragma once

#include "comm/copy_server.hpp"
#include "device/record_copier.hpp"
#include "runtime/heap.hpp"

namespace railshmem {

// The arguments of shmemx_heap_create.
struct SuppliedHeap {
    static constexpr int host_type = 2;

    Extent memory;
    int type;
    int device;
};

class ExtraHeaps {
public:
    // `neighbours` are the other PEs whose memory is mapped.
    ExtraHeaps(ExtraMemory& memory, Group& world, std::vector<int> neighbours, std::optional<std::size_t> device_size)
        : memory_(memory), world_(world), neighbours_(std::move(neighbours)), device_size_(device_size) {}

    // Collective. The first call makes the heap. If any PE cannot, all get null.
    void* allocate_on_device(const Heap::Request& request);
    // Null until it is made.
    Heap* device_heap() { return device_books_ ? &*device_books_ : nullptr; }

    // Collective. Throws Error.
    void supply(const std::optional<SuppliedHeap>& heap);

    // For when no PE uses them any more. Returns whether there are any; if so, all must have done this before one ends.
    bool let_go();

private:
    struct Added {
        ExtraHeap heap;
        Holding memory{};  // if it is ours
        std::unique_ptr<RecordCopier> copier{};
        Residence residence{};
    };

    bool make_device_heap(std::size_t first_block);
    void add(Added added);
    void open_neighbours(ExtraHeap& heap);
    std::pair<std::uint64_t, std::uint64_t> extremes(std::uint64_t value);
    bool any_complains(const std::string& complaint);

    ExtraMemory& memory_;
    Group& world_;
    std::vector<int> neighbours_;
    std::optional<std::size_t> device_size_;
    std::list<Added> added_;
    std::vector<Holding> opened_;
    std::optional<Heap> device_books_;
    std::unique_ptr<CopyServer> copy_server_;
};

}  // namespace railshmem

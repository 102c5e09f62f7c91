// The symmetric heap's routines: the allocator, with the barriers that the standard asks for.
#pragma once

#include "collective/group.hpp"
#include "memory/allocator.hpp"

namespace railshmem {

class Heap {
public:
    struct Request {
        std::size_t size = 0;
        std::size_t alignment = Allocator::granule;
        bool zeroed = false;
        bool synchronizes = true;
    };

    enum class Place : bool { host, device };

    Heap(Extent memory, std::size_t largest_alignment, Group& world, Place place = Place::host)
        : memory_(memory),
          largest_alignment_(largest_alignment),
          world_(world),
          place_(place),
          allocator_(memory.size) {}

    [[nodiscard]] bool holds(const void* address) const { return memory_.holds(address, 1); }

    void* allocate(const Request& request);
    void* reallocate(void* block, std::size_t size);
    void free(void* block);

    [[nodiscard]] const Allocator& books() const { return allocator_; }

private:
    std::byte* take(std::size_t size, std::size_t alignment);
    [[nodiscard]] std::size_t size_of(void* block) const;
    void barrier();

    Extent memory_;
    std::size_t largest_alignment_;
    Group& world_;
    Place place_;
    Allocator allocator_;
    bool has_hinted_ = false;
};

}  // namespace railshmem

#include "memory/symmetric_memory.hpp"

#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/sysinfo.h>

#include <algorithm>
#include <bit>

#include "base/error.hpp"
#include "memory/executable.hpp"

namespace railshmem {
namespace {

std::size_t choose_heap_size(std::optional<std::size_t> asked, std::size_t local_pes) {
    struct sysinfo host{};
    sysinfo(&host);
    const std::size_t memory = host.totalram * host.mem_unit;
    const std::size_t with_swap = memory + host.totalswap * host.mem_unit;
    if (asked && *asked > with_swap)
        throw Error("SHMEM_SYMMETRIC_SIZE asks for ", size_text(*asked), " for each PE, but this host has only ",
                    size_text(with_swap), " of memory. Lower it, or unset it.");
    if (asked && *asked > largest_file())
        throw Error("SHMEM_SYMMETRIC_SIZE asks for ", size_text(*asked),
                    ", but the heap is a file in memory, and ulimit -f allows only ", size_text(largest_file()),
                    ". Raise that limit, or lower the size.");
    if (asked) return *asked;
    // Each PE maps the heaps of all local PEs, and leaves half of a limited address space to the program.
    rlimit space{};
    getrlimit(RLIMIT_AS, &space);
    return std::min<std::size_t>({std::clamp<std::size_t>(memory / local_pes, 2ULL << 30, 1ULL << 42),
                                  space.rlim_cur / 2 / (local_pes + 1), largest_file()});
}

}  // namespace

SymmetricMemory::SymmetricMemory(std::optional<std::size_t> heap_size, std::size_t local_pes, std::size_t annex_size) {
    Extent& heap = segments_[heap_segment];
    heap.size = round_up(std::max<std::size_t>(choose_heap_size(heap_size, local_pes), 1), page_size());
    heap_file_ = create_memory_file("heap", heap.size);
    heap_ = Mapping(heap_file_, heap.size, heap_alignment());
    const std::size_t whole_scratch = round_up(scratch_size + annex_size, page_size());
    scratch_file_ = create_memory_file("teams", whole_scratch);
    scratch_ = Mapping(scratch_file_, whole_scratch);
    segments_ = {heap_.extent(), Executable::instance().data, scratch_.extent()};
}

void SymmetricMemory::limit_heap(std::size_t size) {
    segments_[heap_segment].size = std::min(segments_[heap_segment].size, size);
}

void SymmetricMemory::prefer_huge_pages() const {
    madvise(segments_[heap_segment].base, segments_[heap_segment].size, MADV_HUGEPAGE);
}

std::size_t SymmetricMemory::heap_alignment() const {
    return std::min<std::size_t>(std::bit_floor(segments_[heap_segment].size), 1 << 30);
}

}  // namespace railshmem

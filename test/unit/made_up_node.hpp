// The memory of some made-up PEs that share a host.
#pragma once

#include <deque>

#include "network/batch/node_memory.hpp"

struct MadeUpNode {
    static constexpr std::size_t heap_size = 64 << 10;

    explicit MadeUpNode(std::size_t members, int pes_of_job = 1) {
        memory.sizes = {heap_size, 0, 0};
        while (memory.members.size() < members) {
            auto& heap = blocks.emplace_back(heap_size / sizeof(Line));
            auto& scratch = blocks.emplace_back(railshmem::NodeMemory::registry_size(pes_of_job) / sizeof(Line));
            memory.members.push_back({heap.front().bytes.data(), nullptr, scratch.front().bytes.data()});
        }
    }

    std::uint64_t& word(std::size_t member, std::size_t offset) {
        return *reinterpret_cast<std::uint64_t*>(memory.members[member][railshmem::heap_segment] + offset);
    }

    struct alignas(64) Line {
        std::array<std::byte, 64> bytes;
    };
    std::deque<std::vector<Line>> blocks;
    railshmem::NodeMemory memory;
};

inline railshmem::Location heap_at(std::size_t offset) {
    return railshmem::Location::at(railshmem::heap_segment, offset);
}

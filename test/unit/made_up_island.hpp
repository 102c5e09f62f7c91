// The memory of some made-up PEs that share a host.
#pragma once

#include <deque>

#include "network/batch/server.hpp"

struct MadeUpIsland {
    static constexpr std::size_t heap_size = 64 << 10;

    explicit MadeUpIsland(std::size_t members, int pes_of_job = 1) {
        using railshmem::Neighbourhood;
        neighbourhood.sizes = {heap_size, 0, 0};
        while (neighbourhood.members.size() < members) {
            auto& heap = memory.emplace_back(heap_size / sizeof(Line));
            auto& annex = memory.emplace_back(Neighbourhood::registry_size(pes_of_job) / sizeof(Line));
            neighbourhood.members.push_back({heap.front().bytes.data(), nullptr, annex.front().bytes.data()});
        }
    }

    std::uint64_t& word(std::size_t seat, std::size_t offset) {
        return *reinterpret_cast<std::uint64_t*>(neighbourhood.members[seat][railshmem::heap_segment] + offset);
    }

    struct alignas(64) Line {
        std::array<std::byte, 64> bytes;
    };
    std::deque<std::vector<Line>> memory;
    railshmem::Neighbourhood neighbourhood;
};

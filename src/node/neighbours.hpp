// The same-host route: the segments of the other local PEs, mapped into this process.
#pragma once

#include <array>
#include <vector>

#include "base/containers.hpp"
#include "launch/launcher.hpp"
#include "memory/pinning.hpp"
#include "memory/symmetric_memory.hpp"

namespace railshmem {

class Neighbours {
public:
    // Collective over the job. Either all PEs of a host map each other, or none does.
    Neighbours(Launcher& launcher, const SymmetricMemory& memory, bool wanted);

    // Whether the PEs of this host reach each other by loads and stores.
    [[nodiscard]] bool are_mapped() const { return mapped_; }

    // Whether they do so for the heap only, because some PE could not move its static variables.
    [[nodiscard]] bool are_variables_far() const { return mapped_ && are_variables_far_; }

    [[nodiscard]] const PinBudget& pin_budget() const { return pin_budget_; }
    [[nodiscard]] std::size_t smallest_heap() const { return smallest_heap_; }

    // The cores that the PEs of this host may run on, all together.
    [[nodiscard]] std::size_t cores() const { return cores_; }

    // For each PE of the job, where its segment is in this process, or null.
    [[nodiscard]] std::byte* const* bases(std::size_t segment) const { return bases_[segment].data(); }

private:
    std::array<ZeroedArray<std::byte*>, segment_count> bases_;
    std::vector<Mapping> mappings_;
    bool mapped_ = true;
    bool are_variables_far_ = false;
    PinBudget pin_budget_;
    std::size_t smallest_heap_;
    std::size_t cores_ = 1;
};

}  // namespace railshmem

// The choice between sending straight to everyone and passing data on in a logarithmic number of steps.
#pragma once

#include "collective/layout.hpp"

namespace railshmem {

// What an algorithm asks of its busiest member. All members must work it out from the same numbers.
struct Cost {
    // A transfer is a message and its answer, which take about as long as moving this many bytes.
    static constexpr std::size_t bytes_per_transfer = 16 << 10;

    std::size_t transfers = 0;
    std::size_t bytes = 0;

    [[nodiscard]] std::size_t time() const { return transfers * bytes_per_transfer + bytes; }
    [[nodiscard]] bool is_bound_by_bandwidth() const { return bytes >= transfers * bytes_per_transfer; }
};

inline bool has_few_nodes(const Layout& layout) { return layout.leaders.size() <= 3; }

// Direct transfers overlap and need no copy of the data, so they also stay where steps have little to save: among a
// few nodes, and once bandwidth dominates. `in_steps` gives the other cost, and is called only if that matters.
template <class InSteps>
bool prefers_steps(const Layout& layout, Cost direct, const InSteps& in_steps) {
    return !has_few_nodes(layout) && !direct.is_bound_by_bandwidth() && in_steps().time() < direct.time();
}

}  // namespace railshmem

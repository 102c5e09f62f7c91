// What a thread knows to have happened.
#pragma once

#include <cstdint>
#include <vector>

namespace railshmem::races {

// Each thread counts its own, from 1.
using Time = std::uint64_t;

// An entry of the clocks. It holds a time of one thread, and says something of what that thread did until then. 0 is
// none.
using Component = std::uint16_t;
constexpr std::size_t most_components = 4096;

class VectorClock {
public:
    Time operator[](std::size_t component) const { return component < times_.size() ? times_[component] : 0; }
    [[nodiscard]] std::size_t size() const { return times_.size(); }

    // Both return whether the clock has changed.
    bool raise(std::size_t component, Time time) {
        if (component == 0 || time <= (*this)[component]) return false;
        if (component >= times_.size()) times_.resize(component + 1);
        times_[component] = time;
        return true;
    }
    bool join(const VectorClock& other) {
        bool has_changed = false;
        for (std::size_t component = other.size(); component-- > 0;) has_changed |= raise(component, other[component]);
        return has_changed;
    }

    void clear() { times_.clear(); }

private:
    std::vector<Time> times_;
};

}  // namespace railshmem::races

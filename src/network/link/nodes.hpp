// Which PEs can be reached through a gateway: one of them, which applies records to the memory of the others.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

namespace railshmem {

class Nodes {
public:
    // A record has six bits for its target, so a host with more PEs counts as several nodes.
    static constexpr std::size_t width = 64;

    struct Place {
        std::uint32_t node : 26;  // 0 for a PE that has no gateway
        std::uint32_t index : 6;
    };

    // `turn` picks this PE's gateway on each node.
    explicit Nodes(int pes = 0, std::size_t turn = 0) : places_(static_cast<std::size_t>(pes)), turn_(turn) {}

    // The PEs of a host, which map each other's memory and run our executable.
    void add(std::span<const int> pes) {
        for (std::size_t n = 0; n < pes.size(); ++n) {
            if (n % width == 0) members_.emplace_back();
            Place& place = places_[static_cast<std::size_t>(pes[n])];
            place.node = static_cast<std::uint32_t>(members_.size() - 1);
            place.index = n % width;
            members_.back().push_back(pes[n]);
        }
    }

    [[nodiscard]] std::size_t pes() const { return places_.size(); }
    [[nodiscard]] std::size_t count() const { return members_.size(); }
    [[nodiscard]] Place place_of(int pe) const { return places_[static_cast<std::size_t>(pe)]; }

    // The gateway to use after so many have been given up on.
    [[nodiscard]] int gateway(std::uint32_t node, std::size_t changes) const {
        return members_[node][(turn_ + changes) % members_[node].size()];
    }

private:
    std::vector<Place> places_;
    std::vector<std::vector<int>> members_{1};
    std::size_t turn_;
};

}  // namespace railshmem

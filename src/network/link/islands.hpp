// Which PEs can be reached through a gateway: one of them, which applies records to the memory of the others.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

namespace railshmem {

// Where a batch goes next: to one PE, or to the gateway of an island.
struct Hop {
    std::uint32_t number;  // of the PE, or of the island
    bool is_gateway;

    static Hop to(int pe) { return {static_cast<std::uint32_t>(pe), false}; }
    [[nodiscard]] std::uint32_t key() const { return 2 * number + is_gateway; }
};

class Islands {
public:
    // A record has six bits for its target, so a host with more PEs counts as several islands.
    static constexpr std::size_t width = 64;

    struct Seat {
        std::uint32_t island : 26;  // 0 for a PE that has no gateway
        std::uint32_t index : 6;
    };

    // `turn` picks this PE's gateway on each island.
    explicit Islands(int pes = 0, std::size_t turn = 0) : seats_(static_cast<std::size_t>(pes)), turn_(turn) {}

    // The PEs of a host, which map each other's memory and run our executable.
    void add(std::span<const int> pes) {
        for (std::size_t n = 0; n < pes.size(); ++n) {
            if (n % width == 0) members_.emplace_back();
            Seat& seat = seats_[static_cast<std::size_t>(pes[n])];
            seat.island = static_cast<std::uint32_t>(members_.size() - 1);
            seat.index = n % width;
            members_.back().push_back(pes[n]);
        }
    }

    [[nodiscard]] std::size_t pes() const { return seats_.size(); }
    [[nodiscard]] std::size_t count() const { return members_.size(); }
    [[nodiscard]] Seat seat_of(int pe) const { return seats_[static_cast<std::size_t>(pe)]; }

    // The gateway to use after so many have been given up on.
    [[nodiscard]] int gateway(std::uint32_t island, std::size_t changes) const {
        return members_[island][(turn_ + changes) % members_[island].size()];
    }

private:
    std::vector<Seat> seats_;
    std::vector<std::vector<int>> members_{1};
    std::size_t turn_;
};

}  // namespace railshmem

// Checks the records of a batch, and applies them to this PE's memory or, as a gateway, to its neighbours'.
#pragma once

#include <optional>
#include <vector>

#include "device/inlet.hpp"
#include "network/batch/ledger.hpp"
#include "network/batch/records.hpp"
#include "network/link/link.hpp"

namespace railshmem {

// The memory of this PE and of the others on its island, as this process maps it.
struct Neighbourhood {
    using Bases = std::array<std::byte*, segment_count>;

    // What each PE keeps for the network route, in memory that its neighbours map. It starts as zeros.
    struct Registry {
        alignas(64) std::uint64_t applied;         // operations of other PEs on the heap and the variables
        std::array<std::uint64_t, 1024> reported;  // the first PE's: see is_news
        // Ledgers follow, one for each worker of each PE. Those of the island's first PE serve all its gateways.
    };
    static std::size_t registry_size(int pes);

    std::array<std::size_t, segment_count> sizes{};  // that all members have
    std::vector<Bases> members{};                    // by seat
    std::size_t my_seat = 0;
    std::size_t registry_offset = 0;  // in the scratch segment, beyond its size

    // This PE's own. The main worker's lock guards them.
    struct Extra {
        Extent memory;
        Inlet* inlet = nullptr;  // if it is on a GPU
    };
    std::array<Extra, extra_count> extras{};
    ExtraRails extra_rails{};

    [[nodiscard]] Registry& registry(std::size_t seat) const {
        return *reinterpret_cast<Registry*>(members[seat][scratch_segment] + registry_offset);
    }
    // Whether no member has yet told the user that the subject is in this state, of which there are four. Subjects that
    // share a place in the table may be told of twice.
    [[nodiscard]] bool is_news(std::uint64_t subject, unsigned state = 0) const {
        auto& reported = registry(0).reported;
        const std::uint64_t entry = subject << 2 | state;
        return apply_atomic<std::uint64_t>(&reported[subject % reported.size()], AtomicOp::write, true, entry, 0) !=
               entry;
    }
    [[nodiscard]] Ledger& ledger(std::size_t sender) const {
        return reinterpret_cast<Ledger*>(&registry(0) + 1)[sender];
    }
};

class BatchServer {
public:
    // A batch that has passed the check.
    struct Order {
        std::span<const std::byte> records;
        std::size_t first_seat;
        std::size_t seats;
        std::size_t reply_size;
        bool fetches_atomically;  // so that its reply cannot be made a second time
        bool touches_extras;
        unsigned flags;  // its writes of a word or less, if it ends in one
        std::array<std::uint32_t, 1U << record::seat_bits> operations;  // by seat
    };

    explicit BatchServer(const Neighbourhood& neighbourhood) : neighbourhood_(neighbourhood) {}

    // Whether every record is whole, known, aligned if atomic, and inside its segment. If so, fills in the order.
    [[nodiscard]] bool check(std::span<const std::byte> records, bool is_relayed, Order& order) const;

    // Carries out the records, in order. Puts to a GPU may still be under way afterwards.
    void apply(const Order& order, std::byte* reply);
    // Waits for those. Call it before any receipt leaves.
    void finish_copies() {
        if (copying_) [[unlikely]]
            std::exchange(copying_, nullptr)->finish();
    }

    // Carries out only the gets, for a batch that was applied before.
    void read_again(const Order& order, std::byte* reply);

private:
    template <bool writes, bool has_extras>
    void carry_out(const Order& order, std::byte* reply);

    const Neighbourhood& neighbourhood_;
    Inlet* copying_ = nullptr;
};

}  // namespace railshmem

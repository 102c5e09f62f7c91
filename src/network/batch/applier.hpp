// Checks the records of a batch, and applies them to this PE's memory or, as a gateway, to its neighbours'.
#pragma once

#include "network/batch/node_memory.hpp"
#include "network/link/records.hpp"

namespace railshmem {

class RecordApplier {
public:
    // A batch that has passed the check.
    struct Checked {
        std::span<const std::byte> records;
        std::size_t first_member;
        std::size_t members;
        std::size_t reply_size;
        bool fetches_atomically;  // so that its reply cannot be made a second time
        bool touches_extras;
        std::array<std::uint32_t, 1U << record::index_bits> operations;  // by index
    };

    explicit RecordApplier(const NodeMemory& memory) : memory_(memory) {}

    // Whether every record is whole, known, aligned if atomic, and inside its segment. If so, fills in `batch`.
    [[nodiscard]] bool check(std::span<const std::byte> records, bool is_relayed, Checked& batch) const;

    // Carries out the records, in order. Puts to a GPU may still be under way afterwards.
    void apply(const Checked& batch, std::byte* reply);
    [[nodiscard]] bool is_copying() const { return copying_ != nullptr; }
    void finish_copies() {
        if (copying_) [[unlikely]]
            std::exchange(copying_, nullptr)->finish();
    }

    // The quick way for what a blocking call sends: one get or fetching atomic on this PE's heap or variables, with a
    // reply of at most `room` bytes. Returns the size of that, or 0 for any other batch, of which nothing is applied.
    std::size_t fetch_one(std::span<const std::byte> records, std::byte* reply, std::size_t room);

    // Carries out only the gets, for a batch that was applied before.
    void read_again(const Checked& batch, std::byte* reply);

private:
    template <bool writes, bool has_extras>
    void carry_out(const Checked& batch, std::byte* reply);

    const NodeMemory& memory_;
    RecordCopier* copying_ = nullptr;
};

}  // namespace railshmem

// Remembers which of one sender's batches have been applied, so that one which is sent again takes effect only once.
// The filters of relayed batches lie in memory that all gateways of the node share.
#pragma once

#include <array>

#include "base/memory_access.hpp"
#include "network/link/message.hpp"

namespace railshmem {

// It starts as zeros.
class DuplicateFilter {
public:
    enum class Entry {
        fresh,
        claimed,  // by another gateway, which is applying it now, or was stopped while it did
        applied,
    };

    // A later number in the same place means that the sender has had its answer.
    [[nodiscard]] Entry entry(std::uint64_t number) const {
        const std::uint64_t word = load_word(&words_[number % tuning::credits]);
        return word < claim_of(number) ? Entry::fresh : word == claim_of(number) ? Entry::claimed : Entry::applied;
    }

    // Returns whether the batch was fresh. The caller must then apply it.
    bool claim(std::uint64_t number) {
        std::uint64_t* word = &words_[number % tuning::credits];
        const std::uint64_t old = load_word(word);
        return old < claim_of(number) && apply_atomic(word, AtomicOp::compare_swap, true, claim_of(number), old) == old;
    }

    void enter(std::uint64_t number) { store_word(&words_[number % tuning::credits], claim_of(number) + 1); }

private:
    static std::uint64_t claim_of(std::uint64_t number) { return 2 * number; }

    std::array<std::uint64_t, tuning::credits> words_;
};

}  // namespace railshmem

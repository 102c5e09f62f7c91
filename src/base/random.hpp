// Random numbers: secret ones for keys and tokens, and quick ones for choices.
#pragma once

#include <sys/random.h>

#include <cstdint>

#include "base/error.hpp"

namespace railshmem {

inline std::uint64_t secret_number() {
    std::uint64_t number = 0;
    if (getentropy(&number, sizeof number) != 0) throw Error("getentropy failed: ", system_error_text());
    return number;
}

class QuickRandom {
public:
    constexpr explicit QuickRandom(std::uint64_t seed = 0) : state_(seed) {}

    // A number below `limit`, from the high half of a linear congruential generator.
    std::uint32_t below(std::uint32_t limit) {
        state_ = state_ * 6364136223846793005U + 1442695040888963407U;
        return static_cast<std::uint32_t>((state_ >> 32) * limit >> 32);
    }

private:
    std::uint64_t state_;
};

}  // namespace railshmem

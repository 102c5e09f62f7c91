// One seed's job: a cluster, a provider, faults and programs, all chosen by chance.
#pragma once

#include <cstdint>

namespace simulator {

struct Outcome {
    double seconds;  // on the virtual clock
    std::uint64_t operations;
    std::uint64_t messages;
    std::uint64_t losses;  // of links, summed over the PEs
};

// A broken rule ends the process with a message.
Outcome run_random_job(std::uint64_t seed);

}  // namespace simulator

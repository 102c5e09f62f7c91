// What all workers of a PE are built from.
#pragma once

#include "base/settings.hpp"
#include "fabric/nic.hpp"
#include "fabric/providers.hpp"
#include "memory/segments.hpp"

namespace railshmem {

// The sizes of a worker's pools. What is never used costs no memory, unless the provider pins it.
struct Capacities {
    std::size_t operations = 8192;
    std::size_t buffers = 640;  // for batches and for copies of a put's source
    std::size_t replies = 128;
    std::size_t bounces = 64;
    std::size_t volleys = 2048;
};

struct Setup {
    const Settings& settings;
    const Provider& provider;
    std::vector<const Nic*> nics;  // one for each rail
    Segments segments;
    unsigned local_rank = 0;
    unsigned spare_workers = 0;
    std::uint64_t seed = 0;
    Capacities capacities{};
};

}  // namespace railshmem

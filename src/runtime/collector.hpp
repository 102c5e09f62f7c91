// Lets a tool gather something from every PE as the job ends. It goes through the launcher, so it needs no symmetric
// memory or shared file system, and works after shmem_global_exit too.
#pragma once

#include "launch/launcher.hpp"

namespace railshmem {

struct Collector {
    void (*start)(int pe, int pes);
    const void* (*give)(std::size_t* size);
    void (*take)(int pe, const void* data, std::size_t size);
};
inline constinit Collector collector{};

// `is_expected`: the user has asked for a profile.
void start_collector(bool is_expected);

// Collective over the job. Returns false if the PEs have not all come within the limit.
bool finish_collector(Launcher& launcher, Seconds limit);

}  // namespace railshmem

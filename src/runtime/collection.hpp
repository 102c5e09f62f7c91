// Lets a tool gather something from every PE. PE 0 has each send its bytes to PE 0's board in turn. That needs no
// symmetric memory, shared file system or launcher, so it works after shmem_global_exit, and while a job is being
// killed.
#pragma once

#include <mutex>

#include "base/clock.hpp"
#include "comm/routes.hpp"
#include "runtime/board.hpp"

namespace railshmem {

struct Collector {
    void (*start)(int pe, int pes);
    const void* (*give)(std::size_t* size);
    void (*take)(int pe, const void* data, std::size_t size);
};
inline constinit Collector collector{};

class Collection {
public:
    // `is_expected`: the user has asked for a profile.
    static void start(bool is_expected);

    // Collective over the job, as it ends. PEs that have not come within the limit are left out.
    void finish(Seconds limit);
    // For any thread of one PE, while the job runs. Returns whether PE 0 has taken what there is.
    bool request();
    // Takes part in a collection that was requested. Call it now and then.
    void serve();

private:
    void lead(std::uint64_t round, Seconds limit);
    std::string fetch(int pe, std::size_t size);
    void follow(std::uint64_t round, Seconds limit);

    Board& board_ = *board_of(routes.me);
    std::mutex mutex_;
    std::uint64_t round_ = 0;  // the last that we took part in
    std::uint64_t parts_ = 0;  // so many were asked for, or the order of the last that we sent
    std::atomic<Seconds> ended_ = 0;
};

}  // namespace railshmem

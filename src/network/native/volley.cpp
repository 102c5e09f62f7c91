#include "network/native/volley.hpp"

namespace railshmem {

// A post that announces more may be held until the next, so that one must be sure to be tried.
std::size_t Volley::gather(std::byte* local, Location remote, Blocks blocks, bool announces) {
    for (bool has_more = true; has_more; blocks.step(local, remote)) {
        has_more = blocks.count > 1 && room > 1 && (is_counted || flights->available() > floor + 1) &&
                   reaches(remote + static_cast<std::size_t>(blocks.remote_stride));
        const std::size_t size = blocks.size;
        const Shot shot = has_more && announces ? (kind == gets ? get<Rail::fire_with_more>(local, remote, size)
                                                                : put<Rail::fire_with_more>(remote, local, size))
                                                : (kind == gets ? get(local, remote, size) : put(remote, local, size));
        if (shot != Shot::fired) break;
    }
    return blocks.count;
}

}  // namespace railshmem

// What two workers tell each other about a link between them that has broken. It travels on all their links.
#pragma once

#include "network/batch/courier.hpp"

namespace railshmem {

struct Notice {
    enum class Kind : std::uint8_t {
        shut,     // your endpoint, unless it is of a later generation already
        give_up,  // the same, and stop using the link
        answer,   // my endpoint is of this generation, so all earlier ones are shut
    };

    // Returns whether it was posted.
    bool post(Courier& courier, Link& link) const {
        return courier.post_short(link, MessageKind::notice, {reinterpret_cast<const char*>(this), sizeof *this});
    }

    std::uint64_t number = 0;        // of a request, which may be sent many times
    std::uint64_t newest_stamp = 0;  // of the batches that have come by the link
    std::array<RemoteKey, Regions::most> keys{};
    std::uint32_t generation = 0;
    RailPair rails{};  // as the sender has them
    Kind kind{};
    std::uint8_t unused = 0;
};

}  // namespace railshmem

// What two workers tell each other about the keys of a link between them. If that has broken, it travels on all their
// links.
#pragma once

#include "network/batch/messenger.hpp"

namespace railshmem {

struct Notice {
    enum class Kind : std::uint8_t {
        shut,      // your endpoint, unless it is of a later generation already
        give_up,   // the same, and stop using the link
        question,  // for an answer, which has the keys of heaps that are not on your card
        answer,    // my endpoint is of this generation, so all earlier ones are shut
    };

    [[nodiscard]] std::string_view bytes() const { return {reinterpret_cast<const char*>(this), sizeof *this}; }
    // Returns whether it was posted.
    bool post(Courier& courier, Link& link) const { return courier.post_short(link, MessageKind::notice, bytes()); }

    std::uint64_t number = 0;        // of a request, which may be sent many times
    std::uint64_t newest_stamp = 0;  // of the batches that have come by the link
    std::array<RemoteKey, Regions::most_with_extras> keys{};
    ExtraRails extras{};
    std::uint32_t generation = 0;
    RailPair rails{};  // as the sender has them
    Kind kind{};
    std::uint8_t unused = 0;
};
static_assert(sizeof(Notice) <= Rail::longest_name);

// Whether the peer has told us of the place's heap, on this link. If not, it is asked now and then.
inline bool is_told_of(Location place, Link& link, Ports& ports, Messenger& messenger, Seconds time) {
    if (!place.is_extra() || link.history().extras[place.extra()] != 0) return true;
    ports.expect(link);
    ports.depend_on(link);
    if (time >= link.history().asked + 0.02 && ports.is_open(link) && messenger.greeter().is_known(link) &&
        Notice{.rails = link.rails, .kind = Notice::Kind::question}.post(messenger.courier(), link))
        link.history().asked = time;
    return false;
}

}  // namespace railshmem

#include "network/batch/messenger.hpp"

namespace railshmem {

Link* Messenger::receive(std::uint8_t rail, const MessageBuffer& message, std::size_t size, Seconds time) {
    const MessageHeader& header = message.header;
    if (!is_of_job(header, size)) {
        if (!std::exchange(warned_of_stranger_, true))
            warn("ignoring messages from outside this job, which arrive on NIC ", job_.card.rails[rail].nic);
        return nullptr;
    }
    const std::span payload(message.payload.data(), size - sizeof header);
    std::string_view endpoint;
    if (header.kind == MessageKind::probe) endpoint = {reinterpret_cast<const char*>(payload.data()), payload.size()};
    if (header.kind == MessageKind::padding) return nullptr;
    Link& link = peers_.link(static_cast<int>(header.source), header.worker, {rail, header.rail}, endpoint);
    Peer& peer = *link.peer;

    responder_.forget_replies(peer, header.floor);
    if (header.kind == MessageKind::batch) {
        link.history().newest_stamp = std::max(link.history().newest_stamp, header.stamp);
        responder_.serve(link, header, payload);
        // Both then poll one rail, and TCP's acknowledgements ride on the answers. Only one of the two may give way.
        if (peer.pe < job_.me && Load{payload.size()}.is_small() && peer.favourite != &link &&
            std::find(peer.paths().begin(), peer.paths().end(), &link) != peer.paths().end())
            peer.favourite = &link;
    } else if (header.kind == MessageKind::probe || header.kind == MessageKind::echo) {
        greeter_.hear(link, header);
    }
    sender_.hear(link, header, payload, time);
    return &link;
}

}  // namespace railshmem

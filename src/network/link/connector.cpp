#include "network/link/connector.hpp"

namespace railshmem {

using State = Link::State;

Hello Connector::hello_of(const Link& link) const {
    return {link.peer->token,
            job_.info.token,
            link.connection.writes_landed,
            static_cast<std::uint32_t>(job_.me),
            link.connection.id,
            link.serial,
            static_cast<std::uint8_t>(worker_),
            link.rails.local,
            0};
}

void Connector::back_off(Link& link, Seconds time) {
    link.connect_at = time + std::min(tuning::first_reconnect * (1U << link.attempts), tuning::slowest_reconnect);
    link.attempts += link.attempts < 16;
}

void Connector::enter_name(Link& link, const std::string& name, Rails& rails) const {
    if (link.state != State::closed) return;
    if (const long status = rails.of(link).rail.connect(link.connection, name, {}, false); status != 0)
        fail("fi_av_insert failed on NIC ", job_.nic_of(link), " of provider ", job_.info.provider, ": ",
             Rail::error_text(status), ". FI_LOG_LEVEL=warn tells more.");
    link.state = State::connecting;
    link.serial = 1;
}

// A spare worker's names are published nowhere, and some providers serve only an initiator that they know.
void Connector::greet(Link& link, MessageKind kind, Rails& rails) const {
    const Hello hello = hello_of(link);
    const std::string name = rails.of(link).rail.name();
    static_assert(sizeof hello + Rail::longest_name <= sizeof ShortMessage::payload);
    ShortMessage message{Rails::header_of(kind), {}};
    std::memcpy(message.payload.data(), &hello, sizeof hello);
    std::memcpy(message.payload.data() + sizeof hello, name.data(), name.size());
    if (kind == MessageKind::welcome)
        rails.answer(link, message.header, sizeof hello + name.size());
    else if (rails.send(link, message.header, sizeof hello + name.size()))
        link.connect_at = now() + std::max(tuning::slowest_reconnect, job_.failover / 4);
}

bool Connector::connect(Link& link, Rails& rails, Seconds time) {
    const bool can_cut = rails.limits().can_cut;
    if (time < link.connect_at || link.peer->worker != 0 || (can_cut && link.state != State::closed)) return true;
    const auto name = [&] { return job_.directory.info(link.peer->pe).rails.at(link.rails.remote).endpoint; };
    if (!can_cut) {
        if (link.state == State::closed) enter_name(link, name(), rails);
        if (link.messages == 0) greet(link, MessageKind::hello, rails);
        return true;
    }
    const bool may_be_dead = link.serial++ > 0 || link.health != Link::Health::up;
    link.state = State::connecting;
    link.connect_at = time;
    return rails.of(link).rail.connect(link.connection, name(), std::bit_cast<Handshake>(hello_of(link)),
                                       may_be_dead) == 0;
}

void Connector::warn_of_stranger(std::size_t rail) {
    if (!std::exchange(has_warned_, true))
        warn("ignoring messages from outside this job, which arrive on NIC ", job_.info.rails[rail].nic);
}

Link* Connector::link_of(std::size_t rail, const Hello& hello, Peers& peers) {
    if (hello.token != job_.info.token || hello.pe >= static_cast<unsigned>(job_.pes) || hello.worker >= max_workers)
        return warn_of_stranger(rail), nullptr;
    return &peers.link(static_cast<int>(hello.pe), hello.worker, {static_cast<std::uint8_t>(rail), hello.rail},
                       hello.own_token);
}

Link* Connector::admit(std::size_t rail, const Hello& hello, Peers& peers) {
    Link* link = link_of(rail, hello, peers);
    if (!link || hello.serial <= link->remote_serial) return nullptr;
    // Ours may have been dropped, and nothing would end it while we have no work for the link.
    const bool is_old =
        job_.failover > 0 && now() - link->connect_at > std::max(job_.failover, tuning::slowest_reconnect);
    return link->state == State::connecting && job_.me < link->peer->pe && !is_old ? nullptr : link;
}

bool Connector::accept(Link& link, const Hello& hello, Rails& rails, Seconds time) {
    link.remote_serial = hello.serial;
    link.connection.remote_id = hello.link;
    ++link.serial;
    link.state = State::accepting;
    link.connect_at = time;
    return rails.of(link).rail.accept(link.connection, std::bit_cast<Handshake>(hello_of(link))) == 0;
}

void Connector::established(Link& link, const Hello& hello) {
    if (link.state != State::accepting) {
        link.remote_serial = hello.serial;
        link.connection.remote_id = hello.link;
    }
    link.state = State::open;
    link.has_opened = true;
    link.attempts = 0;
    link.has_echoed = true;
}

Link* Connector::hear(std::size_t rail, const MessageHeader& header, std::span<const std::byte> payload, Peers& peers,
                      Rails& rails) {
    Hello hello{};
    if (payload.size() <= sizeof hello || rails.limits().can_cut) return nullptr;
    std::memcpy(&hello, payload.data(), sizeof hello);
    Link* link = link_of(rail, hello, peers);
    if (!link) return nullptr;
    enter_name(*link, {reinterpret_cast<const char*>(payload.data()) + sizeof hello, payload.size() - sizeof hello},
               rails);
    established(*link, hello);
    if (header.kind == MessageKind::hello) greet(*link, MessageKind::welcome, rails);
    return link;
}

}  // namespace railshmem

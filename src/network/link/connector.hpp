// Makes a link's connection, which either end may begin.
//
// An end has one connection at a time, and numbers them. In its handshake it says how many of the other's writes have
// landed, and it says so only once all its earlier connections are closed. So a new connection settles the last.
#pragma once

#include "network/link/peers.hpp"
#include "network/link/rails.hpp"

namespace railshmem {

struct Hello {
    std::uint64_t token;  // the receiver's
    std::uint64_t own_token;
    std::uint64_t writes_landed;
    std::uint32_t pe;
    std::uint32_t link;
    std::uint32_t serial;
    std::uint8_t worker;
    std::uint8_t rail;
    std::uint16_t unused;
};

class Connector {
public:
    Connector(const Job& job, unsigned worker) : job_(job), worker_(worker) {}

    // Starts to connect a link that is not open, if it is time to try. Returns false if the attempt has failed at once.
    bool connect(Link& link, Rails& rails, Seconds time);
    // The attempt has failed, or the connection has ended.
    static void back_off(Link& link, Seconds time);

    // The link that a request is for. Null if it is a stranger's, is out of date, or has crossed one of ours that wins.
    Link* admit(std::size_t rail, const Hello& hello, Peers& peers);
    // The link is closed. Returns false if that has failed.
    bool accept(Link& link, const Hello& hello, Rails& rails, Seconds time);
    static void established(Link& link, const Hello& hello);

    // A hello or a welcome has come as a message. Returns the link if it has opened.
    Link* hear(std::size_t rail, const MessageHeader& header, std::span<const std::byte> payload, Peers& peers,
               Rails& rails);

    void warn_of_stranger(std::size_t rail);

private:
    [[nodiscard]] Hello hello_of(const Link& link) const;
    Link* link_of(std::size_t rail, const Hello& hello, Peers& peers);
    void enter_name(Link& link, const std::string& name, Rails& rails) const;
    void greet(Link& link, MessageKind kind, Rails& rails) const;

    const Job& job_;
    unsigned worker_;
    bool has_warned_ = false;
};

// A worker's links, and what carries them.
struct Transport {
    Rails rails;
    Peers peers;
    Connector connector;
};

}  // namespace railshmem

// Sends again what broken links have lost, so that it takes effect once and in order.
//
// A closed socket still delivers what the kernel holds. So a put is sent again only once its target says that it has
// shut the endpoint that the first was bound for, and a get only once the provider has given it back. The pieces for
// one peer go one at a time, oldest first, and everything else for that peer waits behind them.
#pragma once

#include <map>

#include "network/batch/messenger.hpp"
#include "network/native/flusher.hpp"
#include "network/recovery/notice.hpp"
#include "network/stream/streams.hpp"

namespace railshmem {

class Repairs {
public:
    Repairs(Ports& ports, Messenger& messenger, NativeEngine& engine, Streams& streams, Flusher& flusher,
            bool links_keep_order, Seconds silence)
        : ports_(ports),
          messenger_(messenger),
          engine_(engine),
          streams_(streams),
          flusher_(flusher),
          links_keep_order_(links_keep_order),
          silence_(silence) {}

    // Whatever is in flight on the link may be lost.
    void broke(Link& link, Seconds time);
    // Asks the peer to shut its end.
    void ask(Link& link, Notice::Kind kind, Seconds time);
    void hear_answer(Link& link, const Notice& answer);

    // The provider has given a put or a get back. `has_failed`: with an error, which old keys may have caused. Returns
    // how often that has happened to this piece.
    unsigned strand(const Flight& flight, bool has_failed, Seconds time);
    // One that was sent again has been delivered.
    void repeated(const Flight& flight);

    [[nodiscard]] bool has_any() const { return !cases_.empty(); }
    void advance(Seconds time);

private:
    struct Piece {
        Stranded stranded;
        bool awaits_answer;
        unsigned failures = 0;
        std::vector<std::byte> copy{};  // of a shot's data
    };
    struct Request {
        Link* link;
        Notice notice;
        Seconds due;
        unsigned tries = 0;
    };
    struct Case {
        Peer* peer;
        std::vector<Link*> broken;
        std::vector<Request> requests;
        std::map<std::uint64_t, Piece> pieces;  // by the stamp of their first flight
        std::optional<std::uint64_t> repeating;
    };

    Case& case_of(Peer& peer);
    void send_requests(Case& open, Seconds time);
    void repeat_next(Case& open, Seconds time);

    Ports& ports_;
    Messenger& messenger_;
    NativeEngine& engine_;
    Streams& streams_;
    Flusher& flusher_;
    bool links_keep_order_;
    Seconds silence_;
    std::map<std::pair<int, unsigned>, Case> cases_;  // by PE and worker
    std::uint64_t requests_ = 0;
};

}  // namespace railshmem

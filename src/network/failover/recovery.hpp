// What follows a failure: the cut of one connection, and the sorting of what was in flight on it.
//
// A closed socket still delivers what the kernel holds. So a write is in doubt until its target has closed its end too,
// and has said how many writes had landed: in answer to a notice on another link, or in the handshake of the next
// connection. Those are done, and only the rest are sent again. Reads and batches on the link wait with them, since
// they may stand behind a fence.
#pragma once

#include "network/link/connector.hpp"
#include "network/native/transfers.hpp"

namespace railshmem {

// The payload of both `cut` and `landed`.
struct CutNotice {
    std::uint64_t writes_landed;
    std::uint32_t link;      // the receiver's id for it
    std::uint32_t own_link;  // which the receiver lacks if the connection ended before it was told of it
    std::uint32_t serial;    // the target's, of the connection
    bool has_failed;         // and should not be used
};

class Recovery {
public:
    enum class Cause {
        broken,  // the other end knows, or soon will
        silent,  // it must be told
        failed,  // the same, and that the link is out of use
    };

    // Shuts the connection down, if the link has one that can be cut. It is then due to be closed.
    void cut(Link& link, Cause cause, Rails& rails, Seconds time);
    // Starts to connect, if it is time to try.
    void connect(Link& link, Transport& transport, Seconds time);

    [[nodiscard]] bool has_due() const { return !closing_.empty(); }
    // The next link whose time to close has come, or null.
    Link* take_due(Seconds time);

    // The connection is closed, and the provider has reported all that it will. Returns whether writes are in doubt.
    bool closed(Link& link, std::span<Request* const> in_flight, NativeTransfers& native, Rails& rails);
    // So many writes have landed. Returns whether the request, which was in flight, needs nothing more.
    static bool has_landed(Request& request, std::uint64_t writes_landed);
    void settled(Link& link, std::uint64_t writes_landed);
    // No more notices are sent for it.
    void forget(const Link& link);

    // Returns the link that it names, unless it is out of date. That one may have been cut for it.
    Link* hear_cut(Link& by, const CutNotice& notice, Transport& transport, Seconds time);
    // Returns the link that the answer settles, or null.
    Link* hear_landed(const Link& by, const CutNotice& answer, const Peers& peers);

    // Sends notices, and connects again where writes are in doubt. About once a tick.
    void tick(Transport& transport, Seconds time);
    [[nodiscard]] bool has_any() const { return has_due() || !notices_.empty(); }

private:
    struct Closing {
        Link* link;
        Seconds due;
    };
    struct Notice {
        Link* link;
        bool has_failed = false;
        bool has_doubts = false;
        unsigned tries = 0;
        Seconds due = 0;
    };

    Notice& notice_of(Link& link);

    std::vector<Closing> closing_;
    std::vector<Notice> notices_;
};

}  // namespace railshmem

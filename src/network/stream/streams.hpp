// Keeps a worker's streams: what may start now, and what a fence or a quiet still waits for. It does no I/O, and it
// never waits.
#pragma once

#include "network/stream/operation.hpp"

namespace railshmem {

class Streams {
public:
    // What is to be started.
    struct Need {
        unsigned operations = 1;
        unsigned buffers = 0;
    };

    static constexpr unsigned operations_per_stream = 256;
    static constexpr unsigned buffers_per_stream = 32;

    Streams(const Islands& islands, std::size_t operations, Pool<MessageBuffer>& buffers)
        : islands_(islands), operations_(operations), streams_(operations), buffers_(buffers) {}

    [[nodiscard]] std::span<std::byte> memory_to_register() const { return operations_.bytes(); }

    // Starting.

    // A stream has a limit, and so have all streams to one hop together: one that has stopped holds up no other.
    [[nodiscard]] static bool is_full(const Channel& channel, Hop hop, Need need);
    bool has_share(Hop hop, Need need);
    [[nodiscard]] std::size_t most_open_batches() const { return buffers_.size() / 2; }
    [[nodiscard]] bool is_short_of_buffers() const { return 2 * buffers_.available() < buffers_.size(); }

    // Whether records for the PE should now go through its gateway, and may.
    [[nodiscard]] bool relays(const Channel& channel, int pe, std::uint64_t epoch) const;

    // Puts a new operation at the end of the stream's queue. There must be room. A batch is `filling`.
    Operation& start(Channel& channel, Hop hop, std::uint64_t epoch, Form form, bool needs_buffer, Seconds time);

    // Whether there is room for an operation, and it would pass nothing that is queued or relayed, and no new fence.
    bool is_clear(const Channel& channel, Hop hop, std::uint64_t epoch);
    // If so, this starts one whose only piece is in flight.
    Operation& start_sent(Channel& channel, Hop hop, std::uint64_t epoch, Form form, Link& link);

    // The batch takes no more records.
    void close(Operation& batch);
    // It leaves as soon as it can, and takes records until then.
    void hurry(Operation& batch);

    // Makes the last operation of the stream wait until the one before it is delivered.
    void follow(Operation& data, Operation& signal);

    // Sending.

    Stream* take_ready();
    [[nodiscard]] bool has_ready() const { return !ready_.empty(); }
    // The operation whose turn it is, if it is to leave now. Ordering::admit has the last word.
    Operation* next(Stream& stream);
    void sent_in_full(Operation& operation);
    // What happens to a stream that could not go on.
    void wake(Stream& stream) { move(stream, Stream::Place::ready); }
    void set_aside(Stream& stream, Start why);
    // Makes up to so many of the refused streams ready again.
    void retry(std::size_t most);
    [[nodiscard]] bool has_refused() const { return !refused_.empty(); }

    // Completing.

    // One piece of it, or the whole of a batch.
    void delivered(Operation& operation);
    // A write's piece has completed, but is not visible yet. It counts as in flight again, until it is confirmed.
    void acknowledged(Operation& operation);
    void confirmed(Operation& operation);

    [[nodiscard]] std::uint64_t last_ticket() const { return last_ticket_; }
    // The oldest unfinished operation that concerns the PE, or any PE if that is negative, with a ticket in the range.
    [[nodiscard]] const Operation* oldest(const Channel& channel, int pe, std::uint64_t from, std::uint64_t to) const;

    // Those with unfinished work.
    [[nodiscard]] const List<Stream, &Stream::in_active>& active() const { return active_; }
    [[nodiscard]] const List<Channel, &Channel::in_busy>& busy_channels() const { return busy_; }

private:
    Operation& enter(Stream& stream, std::uint64_t epoch, Form form);
    Stream& open_stream(Channel& channel, Hop hop, std::uint64_t epoch);
    [[nodiscard]] Islands::Seat seat_of(Hop hop) const { return islands_.seat_of(static_cast<int>(hop.number)); }
    [[nodiscard]] Operation* relayed(const Channel& channel, Islands::Seat seat, std::uint64_t from,
                                     std::uint64_t to) const;
    Line* line_of(const Stream& stream);
    void move(Stream& stream, Stream::Place place, Share* blocker = nullptr);
    void unblock(Stream& stream);
    void finish(Operation& operation);

    const Islands& islands_;
    Pool<Operation> operations_;
    Pool<Stream> streams_;
    Pool<MessageBuffer>& buffers_;
    Table<std::uint32_t, Share> shares_;  // by hop
    List<Stream, &Stream::in_active> active_;
    List<Channel, &Channel::in_busy> busy_;
    Line ready_;
    Line refused_;
    std::uint64_t last_ticket_ = 0;
};

}  // namespace railshmem

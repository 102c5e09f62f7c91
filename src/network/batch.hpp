// The format of messages: a header, then the records of a batch or the data of a reply.
//
// A record starts with one word: its kind, a 15-bit detail, and the location that it concerns.
//     put     the detail is the length; the data follows, padded to a whole word
//     get     the detail is the length; the data goes into the reply
//     atomic  the detail is the operation; the operand follows, then the expected value of a compare-and-swap
#pragma once

#include <array>
#include <cstring>
#include <optional>
#include <span>

#include "base/memory_access.hpp"
#include "memory/segments.hpp"

namespace railshmem {

enum class MessageKind : std::uint8_t { batch, reply, receipts, probe, echo };

// When the sender of a batch wants to hear that it was applied. A receipt that rides on another message is free.
enum class Urgency : std::uint8_t {
    lazy,  // within a millisecond or so
    soon,  // when the target next polls, having found nothing to say in return
    now,
};

struct MessageHeader {
    std::uint64_t token;  // the receiver's secret, known only within the job
    std::uint32_t source;
    std::uint32_t batch;  // the number of this batch, or of the one that this reply answers
    MessageKind kind;
    Urgency urgency;
    std::uint8_t source_rail;
    std::uint8_t receipt_count;
    std::array<std::uint32_t, 7> receipts;  // the receiver's batches that have been applied
};

struct alignas(16) MessageBuffer {
    static constexpr std::size_t size = 32 << 10;

    MessageHeader header;
    std::array<std::byte, size - sizeof(MessageHeader)> payload;
};

namespace record {

enum Kind : std::uint64_t { put = 1, get, atomic };
constexpr unsigned detail_bits = 15;
constexpr std::uint64_t op_mask = 7;
constexpr std::uint64_t wide = 8;
constexpr std::uint64_t fetches = 16;

constexpr std::size_t padded(std::size_t size) { return (size + 7) & ~std::size_t{7}; }

}  // namespace record

// Fills a payload with records from the front. Where fetched values belong is noted at the back, which is not sent.
class BatchWriter {
public:
    // What a record takes of the payload and of the reply.
    struct Cost {
        std::size_t payload;
        std::size_t reply;
    };
    static constexpr Cost put_cost(std::size_t size) { return {8 + record::padded(size), 0}; }
    static constexpr Cost get_cost(std::size_t size) { return {8 + sizeof(Fetch), size}; }
    static constexpr Cost atomic_cost(bool fetches) { return {24 + (fetches ? sizeof(Fetch) : 0), fetches ? 8U : 0U}; }

    // The payload is aligned to a word, and a whole number of words long.
    void start(std::span<std::byte> payload) {
        begin_ = cursor_ = payload.data();
        end_ = fetches_ = payload.data() + payload.size();
        reply_size_ = 0;
    }

    [[nodiscard]] bool has_room(Cost cost) const {
        return cost.payload <= static_cast<std::size_t>(fetches_ - cursor_) &&
               (cost.reply == 0 || reply_size_ + cost.reply <= static_cast<std::size_t>(end_ - begin_));
    }
    [[nodiscard]] std::size_t size() const { return static_cast<std::size_t>(cursor_ - begin_); }
    [[nodiscard]] std::size_t reply_size() const { return reply_size_; }

    void put(Location to, const void* source, std::size_t size) {
        std::byte* data = cursor_ + 8;
        add_word(opening(record::put, size, to));
        cursor_ = data + record::padded(size);
        if (size == 8) {
            std::memcpy(data, source, 8);
            return;
        }
        std::memset(data + record::padded(size) - 8, 0, 8);
        std::memcpy(data, source, size);
    }

    void get(void* destination, Location from, std::size_t size) {
        add_word(opening(record::get, size, from));
        expect(destination, size);
    }

    // The old value is fetched unless `result` is null.
    void atomic(Location target, const Atomic& atomic, void* result) {
        const std::uint64_t detail = static_cast<std::uint64_t>(atomic.op) | (atomic.size == 8 ? record::wide : 0) |
                                     (result ? record::fetches : 0);
        add_word(opening(record::atomic, detail, target));
        add_word(atomic.operand);
        if (atomic.op == AtomicOp::compare_swap) add_word(atomic.expected);
        if (result) expect(result, atomic.size);
    }

    // Copies the reply_size() bytes of a reply to where they were asked for.
    void deliver(const std::byte* reply) const;

private:
    struct Fetch {
        void* destination;
        std::size_t size;
    };

    static std::uint64_t opening(record::Kind kind, std::uint64_t detail, Location location) {
        return (kind << record::detail_bits | detail) << Location::width | location.bits;
    }
    void add_word(std::uint64_t word) {
        std::byte* at = cursor_;
        cursor_ = at + 8;
        std::memcpy(at, &word, 8);
    }
    void expect(void* destination, std::size_t size) {
        const Fetch fetch{destination, size};
        reply_size_ += size;
        fetches_ -= sizeof fetch;
        std::memcpy(fetches_, &fetch, sizeof fetch);
    }

    std::byte* cursor_;
    std::byte* fetches_;
    std::byte* begin_;
    std::byte* end_;
    std::size_t reply_size_;
};

// Checks that every record is whole, known, aligned if atomic, and inside its segment. Returns the size of the reply.
std::optional<std::size_t> check_batch(std::span<const std::byte> payload, const Segments& segments);

// Carries out, in order, records that check_batch has accepted.
void apply_batch(std::span<const std::byte> payload, const Segments& segments, std::byte* reply);

}  // namespace railshmem

// The format of a batch's records.
//
// A record starts with one word: its kind, the index of its target on the node, an 11-bit detail, and a location.
//     put     the detail is the length; the data follows, padded to a whole word
//     get     the detail is the length; the data goes into the reply
//     atomic  the detail is the operation; the operand follows, then the expected value of a compare-and-swap
// A length that is too large for the detail is 0 there, and stands in a second word.
#pragma once

#include <cstring>
#include <span>

#include "base/memory_access.hpp"
#include "memory/segments.hpp"

namespace railshmem {

namespace record {

enum Kind : std::uint64_t { put = 1, get, atomic };
constexpr unsigned index_bits = 6;
constexpr unsigned detail_bits = 11;
constexpr std::uint64_t op_mask = 31;
constexpr std::uint64_t wide = 32;
constexpr std::uint64_t fetches = 64;
static_assert(2 + index_bits + detail_bits + Location::width == 64);

constexpr std::size_t padded(std::size_t size) { return (size + 7) & ~std::size_t{7}; }
constexpr bool is_long(std::size_t size) { return size >> detail_bits != 0; }

}  // namespace record

// Fills a payload with records from the front. Where fetched values belong is noted at the back, which is not sent.
class BatchWriter {
public:
    // What a record takes of the payload, at most, and of the reply.
    struct Cost {
        std::size_t payload;
        std::size_t reply;
    };
    static constexpr Cost put_cost(std::size_t size) { return {head_size(size) + record::padded(size), 0}; }
    static constexpr Cost get_cost(std::size_t size) { return {head_size(size) + sizeof(Fetch), size}; }
    static constexpr Cost atomic_cost(bool fetches) { return {24 + (fetches ? sizeof(Fetch) : 0), fetches ? 8U : 0U}; }

    // The payload is aligned to a word, and a whole number of words long.
    void start(std::span<std::byte> payload) {
        begin_ = cursor_ = payload.data();
        end_ = fetches_ = payload.data() + payload.size();
        reply_size_ = 0;
    }

    // Goes on in a copy.
    void move_to(std::byte* payload) {
        std::memcpy(payload, begin_, static_cast<std::size_t>(end_ - begin_));
        for (std::byte** pointer : {&cursor_, &fetches_, &end_, &begin_}) *pointer = payload + (*pointer - begin_);
    }

    [[nodiscard]] bool has_room(Cost cost) const {
        return cost.payload <= static_cast<std::size_t>(fetches_ - cursor_) &&
               (cost.reply == 0 || reply_size_ + cost.reply <= static_cast<std::size_t>(end_ - begin_));
    }
    [[nodiscard]] std::size_t size() const { return static_cast<std::size_t>(cursor_ - begin_); }
    [[nodiscard]] std::size_t reply_size() const { return reply_size_; }

    // No size is 0.
    void put(unsigned member, Location to, const void* source, std::size_t size) {
        std::byte* data = open(record::put, member, size, to);
        cursor_ = data + record::padded(size);
        if (size == 8) {
            std::memcpy(data, source, 8);
            return;
        }
        std::memset(data + record::padded(size) - 8, 0, 8);
        std::memcpy(data, source, size);
    }

    void get(unsigned member, void* destination, Location from, std::size_t size) {
        cursor_ = open(record::get, member, size, from);
        expect(destination, size);
    }

    // The old value is fetched unless `result` is null.
    void atomic(unsigned member, Location target, const Atomic& atomic, void* result) {
        const std::uint64_t detail = static_cast<std::uint64_t>(atomic.op) | (atomic.size == 8 ? record::wide : 0) |
                                     (result ? record::fetches : 0);
        std::byte* end = add_word(open(record::atomic, member, detail, target), atomic.operand);
        cursor_ = atomic.op == AtomicOp::compare_swap ? add_word(end, atomic.expected) : end;
        if (result) expect(result, atomic.size);
    }

    // Copies the reply_size() bytes of a reply to where they were asked for.
    void deliver(const std::byte* reply) const {
        for (const std::byte* entry = end_; entry != fetches_;) {
            Fetch fetch{};
            entry -= sizeof fetch;
            std::memcpy(&fetch, entry, sizeof fetch);
            copy_bytes(fetch.destination, reply, fetch.size);
            reply += fetch.size;
        }
    }

private:
    struct Fetch {
        void* destination;
        std::size_t size;
    };

    static constexpr std::size_t head_size(std::size_t size) { return record::is_long(size) ? 16 : 8; }

    static std::byte* add_word(std::byte* at, std::uint64_t word) {
        std::memcpy(at, &word, 8);
        return at + 8;
    }
    [[nodiscard]] std::byte* open(record::Kind kind, unsigned member, std::uint64_t detail, Location location) const {
        const bool is_long = record::is_long(detail);
        const std::uint64_t fields =
            (kind << record::index_bits | member) << record::detail_bits | (is_long ? 0 : detail);
        // With many batches open, the buffer is seldom in the cache.
        __builtin_prefetch(cursor_ + 256, 1);
        std::byte* end = add_word(cursor_, fields << Location::width | location.bits);
        return is_long ? add_word(end, detail) : end;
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

}  // namespace railshmem

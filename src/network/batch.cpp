#include "network/batch.hpp"

namespace railshmem {
namespace {

std::uint64_t word_at(const std::byte* bytes) {
    std::uint64_t word = 0;
    std::memcpy(&word, bytes, sizeof word);
    return word;
}

// The first word of a record.
struct Opening {
    explicit Opening(std::uint64_t word)
        : kind(word >> (Location::width + record::detail_bits)),
          detail(word >> Location::width & ((1U << record::detail_bits) - 1)),
          location{word & ((1ULL << Location::width) - 1)} {}

    [[nodiscard]] AtomicOp op() const { return static_cast<AtomicOp>(detail & record::op_mask); }
    [[nodiscard]] std::uint8_t word_size() const { return detail & record::wide ? 8 : 4; }
    [[nodiscard]] bool fetches() const { return detail & record::fetches; }
    [[nodiscard]] std::size_t operands_size() const { return op() == AtomicOp::compare_swap ? 16 : 8; }

    std::uint64_t kind;
    std::size_t detail;
    Location location;
};

}  // namespace

void BatchWriter::deliver(const std::byte* reply) const {
    for (const std::byte* note = end_; note != fetches_;) {
        Fetch fetch{};
        note -= sizeof fetch;
        std::memcpy(&fetch, note, sizeof fetch);
        copy_bytes(fetch.destination, reply, fetch.size);
        reply += fetch.size;
    }
}

std::optional<std::size_t> check_batch(std::span<const std::byte> payload, const Segments& segments) {
    if (payload.size() % 8 != 0) return {};
    std::size_t reply_size = 0;
    std::size_t at = 0;
    while (at < payload.size()) {
        const Opening opening(word_at(&payload[at]));
        std::size_t touched = opening.detail;
        at += 8;
        if (opening.kind == record::put) {
            at += record::padded(touched);
        } else if (opening.kind == record::get) {
            reply_size += touched;
        } else if (opening.kind == record::atomic) {
            touched = opening.word_size();
            if (opening.op() > AtomicOp::compare_swap || (opening.location.offset() & (touched - 1)) != 0) return {};
            at += opening.operands_size();
            if (opening.fetches()) reply_size += touched;
        } else {
            return {};
        }
        const std::size_t segment = opening.location.segment();
        if (segment >= segment_count || !segments[segment].covers(opening.location.offset(), touched)) return {};
    }
    if (at != payload.size() || reply_size > sizeof MessageBuffer::payload) return {};
    return reply_size;
}

void apply_batch(std::span<const std::byte> payload, const Segments& segments, std::byte* reply) {
    const std::byte* const end = payload.data() + payload.size();
    for (const std::byte* cursor = payload.data(); cursor != end;) {
        const Opening opening(word_at(cursor));
        std::byte* target = segments[opening.location.segment()].base + opening.location.offset();
        cursor += 8;
        if (opening.kind == record::put) {
            copy_bytes(target, cursor, opening.detail);
            cursor += record::padded(opening.detail);
        } else if (opening.kind == record::get) {
            copy_bytes(reply, target, opening.detail);
            reply += opening.detail;
        } else {
            const std::size_t operands = opening.operands_size();
            apply_atomic(target, {opening.op(), opening.word_size(), word_at(cursor), word_at(cursor + operands - 8)},
                         opening.fetches() ? reply : nullptr);
            cursor += operands;
            if (opening.fetches()) reply += opening.word_size();
        }
    }
}

}  // namespace railshmem

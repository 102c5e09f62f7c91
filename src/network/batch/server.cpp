#include "network/batch/server.hpp"

#include "network/link/peers.hpp"

namespace railshmem {
namespace {

std::uint64_t word_at(const std::byte* bytes) {
    std::uint64_t word = 0;
    std::memcpy(&word, bytes, sizeof word);
    return word;
}

// The first word of a record.
struct Opening {
    explicit Opening(std::uint64_t bits)
        : word(bits),
          kind(word >> (Location::width + record::detail_bits + record::seat_bits)),
          seat(word >> (Location::width + record::detail_bits) & ((1U << record::seat_bits) - 1)),
          detail(word >> Location::width & ((1U << record::detail_bits) - 1)),
          location{word & ((1ULL << Location::width) - 1)} {}

    // The commonest record has a branch of its own, so that the CPU finds the next without waiting to decode this one.
    [[nodiscard]] bool is_word_put() const { return kind == record::put && detail == 8; }
    [[nodiscard]] AtomicOp op() const { return static_cast<AtomicOp>(detail & record::op_mask); }
    [[nodiscard]] std::uint8_t word_size() const { return detail & record::wide ? 8 : 4; }
    [[nodiscard]] bool fetches() const { return detail & record::fetches; }
    [[nodiscard]] std::size_t operands_size() const { return op() == AtomicOp::compare_swap ? 16 : 8; }

    std::uint64_t word;
    std::uint64_t kind;
    std::size_t seat;
    std::size_t detail;
    Location location;
};

// The word puts at the front that go to the same segment as `first`, and stay inside it.
unsigned count_like(std::span<const std::byte> records, const Opening& first, std::size_t segment_size) {
    const std::uint64_t start = first.word - first.location.offset();
    const std::size_t limit = std::min<std::size_t>(segment_size - 8, Location{~std::uint64_t{0}}.offset());
    unsigned count = 0;
    for (std::size_t at = 0; at + 16 <= records.size() && word_at(&records[at]) - start <= limit; at += 16) ++count;
    return count;
}

}  // namespace

static_assert(Islands::width == 1U << record::seat_bits);

std::size_t Neighbourhood::registry_size(int pes) {
    return sizeof(Registry) + static_cast<std::size_t>(pes) * max_workers * sizeof(Ledger);
}

bool BatchServer::check(std::span<const std::byte> records, bool is_relayed, Order& order) const {
    if (records.size() % 8 != 0) return false;
    const std::size_t seats = is_relayed ? neighbourhood_.members.size() : 1;
    const std::size_t first_seat = is_relayed ? 0 : neighbourhood_.my_seat;
    const Neighbourhood::Bases* members = &neighbourhood_.members[first_seat];
    const auto sizes = neighbourhood_.sizes;
    std::fill_n(order.operations.begin(), seats, 0);
    order.touches_extras = false;
    std::size_t reply_size = 0;
    bool fetches_atomically = false;
    unsigned words = 0;
    std::size_t at = 0;
    std::size_t touched = 0;
    while (at < records.size()) {
        const Opening opening(word_at(&records[at]));
        touched = opening.detail;
        at += 8;
        if (opening.kind == record::atomic) {
            touched = opening.word_size();
            if (opening.op() > AtomicOp::add_real || (opening.location.offset() & (touched - 1)) != 0) return false;
            at += opening.operands_size();
            if (opening.fetches()) {
                reply_size += touched;
                fetches_atomically = true;
            }
        } else {
            if (touched == 0) [[unlikely]] {
                if (at == records.size()) return false;
                touched = word_at(&records[at]);
                at += 8;
                if (touched > MessageBuffer::size) return false;
            }
            if (opening.kind == record::put)
                at += record::padded(touched);
            else if (opening.kind == record::get)
                reply_size += touched;
            else
                return false;
        }
        const std::size_t segment = opening.location.segment();
        const std::size_t offset = opening.location.offset();
        if (opening.seat >= seats) return false;
        if (segment >= segment_count) [[unlikely]] {
            if (is_relayed || segment >= segment_count + extra_count) return false;
            const Neighbourhood::Extra& extra = neighbourhood_.extras[opening.location.extra()];
            if (!extra.memory.covers(offset, touched) || (extra.inlet && opening.kind == record::atomic)) return false;
            order.touches_extras = true;
            ++order.operations[0];
            continue;
        }
        if (offset + touched > sizes[segment]) return false;
        words += touched <= sizeof(std::uint64_t);
        order.operations[opening.seat] += segment != scratch_segment;
        // An atomic instruction waits for its cache line alone. Asked for here, the lines come many at a time.
        if (opening.kind == record::atomic) __builtin_prefetch(members[opening.seat][segment] + offset, 1, 2);
        if (opening.is_word_put() && !is_relayed) {
            const unsigned more = count_like(records.subspan(std::min(at, records.size())), opening, sizes[segment]);
            at += 16 * std::size_t{more};
            words += more;
            order.operations[0] += segment != scratch_segment ? more : 0;
        }
    }
    order.records = records;
    order.first_seat = first_seat;
    order.seats = seats;
    order.reply_size = reply_size;
    order.fetches_atomically = fetches_atomically;
    order.flags = touched <= sizeof(std::uint64_t) && reply_size == 0 ? words : 0;
    // Another gateway could not repeat the reply.
    return at == records.size() && reply_size <= sizeof MessageBuffer::payload && !(is_relayed && fetches_atomically);
}

template <bool writes, bool has_extras>
void BatchServer::carry_out(const Order& order, std::byte* reply) {
    if (!has_extras) finish_copies();
    const Neighbourhood::Bases* members = &neighbourhood_.members[order.first_seat];
    const std::byte* const end = order.records.data() + order.records.size();
    for (const std::byte* cursor = order.records.data(); cursor != end;) {
        const Opening opening(word_at(cursor));
        const auto* extra =
            has_extras && opening.location.is_extra() ? &neighbourhood_.extras[opening.location.extra()] : nullptr;
        std::byte* target = (extra ? extra->memory.base : members[opening.seat][opening.location.segment()]) +
                            opening.location.offset();
        Inlet* const inlet = extra ? extra->inlet : nullptr;
        if (has_extras && inlet != copying_) {
            finish_copies();
            copying_ = inlet;
        }
        cursor += 8;
        if (opening.is_word_put() && !inlet) {
            if (writes) copy_bytes(target, cursor, 8);
            cursor += 8;
            continue;
        }
        if (opening.kind == record::atomic) {
            const std::size_t operands = opening.operands_size();
            if (writes)
                apply_atomic(target,
                             {opening.op(), opening.word_size(), word_at(cursor), word_at(cursor + operands - 8)},
                             opening.fetches() ? reply : nullptr);
            cursor += operands;
            if (opening.fetches()) reply += opening.word_size();
            continue;
        }
        std::size_t size = opening.detail;
        if (size == 0) [[unlikely]] {
            size = word_at(cursor);
            cursor += 8;
        }
        if (opening.kind == record::put) {
            order_stores<std::memory_order_release>();  // a fence may lie before it
            if (writes) inlet ? inlet->write(target, cursor, size) : copy_bytes(target, cursor, size);
            cursor += record::padded(size);
        } else {
            inlet ? inlet->read(reply, target, size) : copy_bytes(reply, target, size);
            reply += size;
        }
    }
    if (has_extras && copying_) order.reply_size > 0 ? finish_copies() : copying_->start();
}

// Counted first, so that a PE which sees the effect of an operation also finds it counted.
void BatchServer::apply(const Order& order, std::byte* reply) {
    for (std::size_t seat = 0; seat < order.seats; ++seat)
        if (const std::uint64_t count = order.operations[seat]; count > 0)
            apply_atomic<std::uint64_t>(&neighbourhood_.registry(order.first_seat + seat).applied, AtomicOp::add, false,
                                        count, 0);
    order.touches_extras ? carry_out<true, true>(order, reply) : carry_out<true, false>(order, reply);
}

void BatchServer::read_again(const Order& order, std::byte* reply) { carry_out<false, true>(order, reply); }

}  // namespace railshmem

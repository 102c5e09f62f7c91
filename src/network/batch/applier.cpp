#include "network/batch/applier.hpp"

namespace railshmem {
namespace {

std::uint64_t word_at(const std::byte* bytes) {
    std::uint64_t word = 0;
    std::memcpy(&word, bytes, sizeof word);
    return word;
}

// The first word of a record.
struct Head {
    explicit Head(std::uint64_t bits)
        : word(bits),
          kind(word >> (Location::width + record::detail_bits + record::index_bits)),
          member(word >> (Location::width + record::detail_bits) & ((1U << record::index_bits) - 1)),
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
    std::size_t member;
    std::size_t detail;
    Location location;
};

// The word puts at the front that go to the same segment as `first`, and stay inside it.
unsigned count_like(std::span<const std::byte> records, const Head& first, std::size_t segment_size) {
    const std::uint64_t start = first.word - first.location.offset();
    const std::size_t limit = std::min<std::size_t>(segment_size - 8, Location{~std::uint64_t{0}}.offset());
    unsigned count = 0;
    for (std::size_t at = 0; at + 16 <= records.size() && word_at(&records[at]) - start <= limit; at += 16) ++count;
    return count;
}

}  // namespace

static_assert(Nodes::width == 1U << record::index_bits);

bool RecordApplier::check(std::span<const std::byte> records, bool is_relayed, Checked& batch) const {
    if (records.size() % 8 != 0) return false;
    const std::size_t members = is_relayed ? memory_.members.size() : 1;
    const std::size_t first_member = is_relayed ? 0 : memory_.my_index;
    const NodeMemory::Bases* bases = &memory_.members[first_member];
    const auto sizes = memory_.sizes;
    is_relayed ? batch.operations.fill(0) : void(batch.operations[0] = 0);
    batch.touches_extras = false;
    std::size_t reply_size = 0;
    bool fetches_atomically = false;
    std::size_t at = 0;
    while (at < records.size()) {
        const Head head(word_at(&records[at]));
        std::size_t touched = head.detail;
        at += 8;
        if (head.kind == record::atomic) {
            touched = head.word_size();
            if (head.op() > AtomicOp::add_real || (head.location.offset() & (touched - 1)) != 0) return false;
            at += head.operands_size();
            if (head.fetches()) {
                reply_size += touched;
                fetches_atomically = true;
            }
        } else {
            if (touched == 0) [[unlikely]] {
                if (at == records.size()) return false;
                touched = word_at(&records[at]);
                at += 8;
                if (touched > sizeof Buffer::message) return false;
            }
            if (head.kind == record::put)
                at += record::padded(touched);
            else if (head.kind == record::get)
                reply_size += touched;
            else
                return false;
        }
        const std::size_t segment = head.location.segment();
        const std::size_t offset = head.location.offset();
        if (head.member >= members) return false;
        if (segment >= segment_count) [[unlikely]] {
            if (is_relayed || segment >= segment_count + extra_count) return false;
            const NodeMemory::Extra& extra = memory_.extras[head.location.extra()];
            if (!extra.memory.covers(offset, touched) || (extra.copier && head.kind == record::atomic)) return false;
            batch.touches_extras = true;
            ++batch.operations[0];
            continue;
        }
        if (offset + touched > sizes[segment]) return false;
        batch.operations[head.member] += segment != scratch_segment;
        // An atomic instruction waits for its cache line alone. Asked for here, the lines come many at a time.
        if (head.kind == record::atomic) __builtin_prefetch(bases[head.member][segment] + offset, 1, 2);
        if (head.is_word_put() && !is_relayed) {
            const unsigned more = count_like(records.subspan(std::min(at, records.size())), head, sizes[segment]);
            at += 16 * std::size_t{more};
            batch.operations[0] += segment != scratch_segment ? more : 0;
        }
    }
    batch.records = records;
    batch.first_member = first_member;
    batch.members = members;
    batch.reply_size = reply_size;
    batch.fetches_atomically = fetches_atomically;
    // Another gateway could not repeat the reply.
    return at == records.size() && reply_size <= sizeof Buffer::message.payload && !(is_relayed && fetches_atomically);
}

template <bool writes, bool has_extras>
void RecordApplier::carry_out(const Checked& batch, std::byte* reply) {
    if (!has_extras) finish_copies();
    const NodeMemory::Bases* bases = &memory_.members[batch.first_member];
    const std::byte* const end = batch.records.data() + batch.records.size();
    for (const std::byte* cursor = batch.records.data(); cursor != end;) {
        const Head head(word_at(cursor));
        const auto* extra = has_extras && head.location.is_extra() ? &memory_.extras[head.location.extra()] : nullptr;
        std::byte* target =
            (extra ? extra->memory.base : bases[head.member][head.location.segment()]) + head.location.offset();
        RecordCopier* const copier = extra ? extra->copier : nullptr;
        if (has_extras && copier != copying_) {
            finish_copies();
            copying_ = copier;
        }
        cursor += 8;
        if (head.is_word_put() && !copier) {
            if (writes) copy_bytes(target, cursor, 8);
            cursor += 8;
            continue;
        }
        if (head.kind == record::atomic) {
            const std::size_t operands = head.operands_size();
            if (writes)
                apply_atomic(target, {head.op(), head.word_size(), word_at(cursor), word_at(cursor + operands - 8)},
                             head.fetches() ? reply : nullptr);
            cursor += operands;
            if (head.fetches()) reply += head.word_size();
            continue;
        }
        std::size_t size = head.detail;
        if (size == 0) [[unlikely]] {
            size = word_at(cursor);
            cursor += 8;
        }
        if (head.kind == record::put) {
            order_stores<std::memory_order_release>();  // a fence may lie before it
            if (writes) copier ? copier->write(target, cursor, size) : copy_bytes(target, cursor, size);
            cursor += record::padded(size);
        } else {
            copier ? copier->read(reply, target, size) : copy_bytes(reply, target, size);
            reply += size;
        }
    }
    if (has_extras && copying_) batch.reply_size > 0 ? finish_copies() : copying_->start();
}

// Counted first, so that a PE which sees the effect of an operation also finds it counted.
void RecordApplier::apply(const Checked& batch, std::byte* reply) {
    for (std::size_t member = 0; member < batch.members; ++member)
        if (const std::uint64_t count = batch.operations[member]; count > 0)
            apply_atomic<std::uint64_t>(&memory_.registry(batch.first_member + member).applied, AtomicOp::add, false,
                                        count, 0);
    batch.touches_extras ? carry_out<true, true>(batch, reply) : carry_out<true, false>(batch, reply);
}

std::size_t RecordApplier::fetch_one(std::span<const std::byte> records, std::byte* reply, std::size_t room) {
    if (records.size() < 8 || copying_) return 0;
    const Head head(word_at(records.data()));
    const bool is_get = head.kind == record::get;
    const std::size_t size = is_get ? head.detail : head.word_size();
    const std::size_t segment = head.location.segment();
    const std::size_t offset = head.location.offset();
    if (is_get ? records.size() != 8 || size - 1 >= room
               : head.kind != record::atomic || !head.fetches() || records.size() != 8 + head.operands_size() ||
                     head.op() > AtomicOp::add_real || (offset & (size - 1)) != 0)
        return 0;
    if (head.member != 0 || segment > data_segment || offset + size > memory_.sizes[segment]) return 0;
    apply_atomic<std::uint64_t>(&memory_.registry(memory_.my_index).applied, AtomicOp::add, false, 1, 0);
    std::byte* const target = memory_.members[memory_.my_index][segment] + offset;
    is_get ? copy_bytes(reply, target, size)
           : apply_atomic(target,
                          {head.op(), head.word_size(), word_at(&records[8]), word_at(&records[records.size() - 8])},
                          reply);
    return size;
}

void RecordApplier::read_again(const Checked& batch, std::byte* reply) { carry_out<false, true>(batch, reply); }

}  // namespace railshmem

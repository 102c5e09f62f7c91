// The format of records, how they are applied, and the duplicate filter.
#include <random>

#include "made_up_node.hpp"
#include "network/batch/applier.hpp"
#include "unit.hpp"

namespace {

using namespace railshmem;

constexpr std::size_t memory_size = 256;
using Memory = std::array<std::byte, memory_size>;

constexpr std::size_t heap_size = MadeUpNode::heap_size;

struct Records {
    static constexpr std::size_t member = 1;

    Records() {
        node.memory.my_index = member;
        restart();
    }

    void restart() { writer.start(std::span(payload).first(1024)); }
    bool is_accepted(std::size_t size) {
        return RecordApplier(node.memory).check({payload.data(), size}, is_relayed, checked);
    }
    bool is_accepted() { return is_accepted(writer.size()); }
    void carry_out() {
        ck_assert(is_accepted() && checked.reply_size == writer.reply_size());
        std::vector<std::byte> reply(writer.reply_size());
        RecordApplier(node.memory).apply(checked, reply.data());
        writer.deliver(reply.data());
    }

    MadeUpNode node{3};
    alignas(8) std::array<std::byte, 4096> payload{};
    BatchWriter writer{};
    RecordApplier::Checked checked{};
    bool is_relayed = false;
};

START_TEST(random_records_act_as_they_would_one_by_one) {
    for (unsigned seed = 0; seed < 500; ++seed) {
        std::mt19937_64 random(seed);
        Records batch;
        alignas(8) Memory model{};
        std::array<std::byte, 2048> fetched{};
        std::array<std::byte, 2048> wanted{};
        for (std::size_t used = 0; batch.writer.has_room({64, 40}); used += 40) {
            const std::size_t size = 1 + random() % 40;
            const std::size_t offset = random() % (memory_size - size + 1);
            if (const auto kind = random() % 3; kind == 0) {
                for (std::size_t i = 0; i < size; ++i) model[offset + i] = static_cast<std::byte>(random() % 2);
                batch.writer.put(0, heap_at(offset), &model[offset], size);
            } else if (kind == 1) {
                std::memcpy(&wanted.at(used), &model[offset], size);
                batch.writer.get(0, &fetched.at(used), heap_at(offset), size);
            } else {
                const Atomic atomic{static_cast<AtomicOp>(random() % 7), static_cast<std::uint8_t>(4 << random() % 2),
                                    random(), random() % 2};
                const std::size_t word = offset / atomic.size * atomic.size;
                const bool fetches = random() % 2;
                apply_atomic(&model[word], atomic, fetches ? &wanted.at(used) : nullptr);
                batch.writer.atomic(0, heap_at(word), atomic, fetches ? &fetched.at(used) : nullptr);
            }
        }
        batch.carry_out();
        ck_assert_msg(
            std::memcmp(&batch.node.word(Records::member, 0), model.data(), memory_size) == 0 && fetched == wanted,
            "seed %u", seed);
    }
}

START_TEST(a_batch_fills_up_with_records_or_with_its_reply) {
    Records batch;
    Memory sink{};
    int count = 0;
    for (; batch.writer.has_room(BatchWriter::put_cost(8)); ++count) batch.writer.put(0, heap_at(0), sink.data(), 8);
    ck_assert_int_eq(count, 1024 / 16);
    batch.restart();
    for (count = 0; batch.writer.has_room(BatchWriter::get_cost(256)); ++count)
        batch.writer.get(0, &sink, heap_at(0), 256);
    ck_assert_int_eq(count, 1024 / 256);
}

START_TEST(one_bad_record_spoils_the_batch) {
    Memory local{};
    const auto is_accepted = [&](const auto& add) {
        Records batch;
        batch.writer.put(0, heap_at(0), local.data(), 8);
        add(batch.writer);
        return batch.is_accepted();
    };
    ck_assert(is_accepted([&](BatchWriter& writer) { writer.put(0, heap_at(heap_size - 3), local.data(), 3); }));
    ck_assert(!is_accepted([&](BatchWriter& writer) { writer.put(0, heap_at(heap_size - 3), local.data(), 4); }));
    ck_assert(!is_accepted([&](BatchWriter& writer) { writer.get(0, local.data(), heap_at(heap_size), 1); }));
    ck_assert(!is_accepted([&](BatchWriter& writer) { writer.get(0, local.data(), Location::at(3, 0), 1); }));
    ck_assert(!is_accepted([&](BatchWriter& writer) { writer.atomic(0, heap_at(4), {AtomicOp::add, 8}, nullptr); }));
    // NOLINTNEXTLINE(clang-analyzer-optin.core.EnumCastOutOfRange)
    ck_assert(!is_accepted([&](BatchWriter& writer) { writer.atomic(0, heap_at(0), {AtomicOp{14}, 8}, nullptr); }));
}

START_TEST(a_run_of_word_puts_ends_at_the_heap_s_end) {
    const std::uint64_t word = 0;
    for (const std::size_t last : {heap_size - 8, heap_size - 7, heap_size}) {
        Records batch;
        for (const std::size_t offset : {std::size_t{0}, std::size_t{16}, std::size_t{32}, last})
            batch.writer.put(0, heap_at(offset), &word, 8);
        ck_assert(batch.is_accepted() == (last == heap_size - 8));
    }
}

START_TEST(a_batch_that_is_cut_short_is_refused) {
    Records batch;
    const Memory source{};
    batch.writer.put(0, heap_at(0), source.data(), 20);
    for (std::size_t size = 1; size < batch.writer.size(); ++size) ck_assert(!batch.is_accepted(size));
}

START_TEST(a_long_record_is_whole_or_refused) {
    Records batch;
    std::vector<std::byte> source(3000, std::byte{7});
    std::vector<std::byte> fetched(3000);
    batch.writer.start(batch.payload);
    batch.writer.put(0, heap_at(9), source.data(), source.size());
    batch.writer.get(0, fetched.data(), heap_at(9), fetched.size());
    batch.carry_out();
    ck_assert(fetched == source);
    ck_assert(!batch.is_accepted(batch.writer.size() - 8));
}

START_TEST(a_gateway_applies_and_counts_for_each_neighbour) {
    Records batch;
    batch.is_relayed = true;
    for (const unsigned member : {0U, 2U, 2U})
        batch.writer.atomic(member, heap_at(8), {AtomicOp::add, 8, member + 1}, nullptr);
    batch.carry_out();
    for (const auto& [member, sum, count] : {std::array{0U, 1U, 1U}, {1U, 0U, 0U}, {2U, 6U, 2U}}) {
        ck_assert_uint_eq(batch.node.word(member, 8), sum);
        ck_assert_uint_eq(batch.node.memory.registry(member).applied, count);
    }
    batch.is_relayed = false;
    ck_assert(!batch.is_accepted());
    batch.is_relayed = true;
    batch.writer.atomic(3, heap_at(8), {AtomicOp::add, 8, 1}, nullptr);
    ck_assert(!batch.is_accepted());
}

START_TEST(reading_again_changes_nothing) {
    Records batch;
    std::uint64_t word = 5;
    batch.writer.put(0, heap_at(0), &word, 8);
    batch.writer.atomic(0, heap_at(8), {AtomicOp::add, 8, 1}, nullptr);
    batch.writer.get(0, &word, heap_at(8), 8);
    batch.carry_out();
    batch.node.word(Records::member, 0) = 6;
    word = 0;
    RecordApplier(batch.node.memory).read_again(batch.checked, reinterpret_cast<std::byte*>(&word));
    ck_assert_uint_eq(word, 1);
    ck_assert_uint_eq(batch.node.word(Records::member, 0), 6);
}

START_TEST(a_duplicate_filter_lets_one_gateway_apply_a_batch) {
    DuplicateFilter filter{};
    ck_assert(filter.claim(3));
    ck_assert(!filter.claim(3) && filter.entry(3) == DuplicateFilter::Entry::claimed);
    filter.enter(3);
    ck_assert(!filter.claim(3) && filter.entry(3) == DuplicateFilter::Entry::applied);
    ck_assert(filter.entry(2) == DuplicateFilter::Entry::fresh && filter.claim(3 + tuning::credits));
    ck_assert(!filter.claim(3) && filter.entry(3) == DuplicateFilter::Entry::applied);
}

}  // namespace

int main() {
    return run_tests("records", {random_records_act_as_they_would_one_by_one,
                                 a_batch_fills_up_with_records_or_with_its_reply, one_bad_record_spoils_the_batch,
                                 a_run_of_word_puts_ends_at_the_heap_s_end, a_batch_that_is_cut_short_is_refused,
                                 a_long_record_is_whole_or_refused, a_gateway_applies_and_counts_for_each_neighbour,
                                 reading_again_changes_nothing, a_duplicate_filter_lets_one_gateway_apply_a_batch});
}

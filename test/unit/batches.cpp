// The batch format, and the order of operations after a fence.
#include <random>

#include "network/batch.hpp"
#include "network/ordering.hpp"
#include "unit.hpp"

namespace {

using namespace railshmem;

constexpr std::size_t memory_size = 256;
using Memory = std::array<std::byte, memory_size>;

struct Batch {
    Batch() { writer.start(payload); }

    [[nodiscard]] std::span<const std::byte> sent() const { return {payload.data(), writer.size()}; }
    [[nodiscard]] bool is_accepted() const { return check_batch(sent(), segments).has_value(); }
    void carry_out() {
        ck_assert(check_batch(sent(), segments) == writer.reply_size());
        std::vector<std::byte> reply(writer.reply_size());
        apply_batch(sent(), segments, reply.data());
        writer.deliver(reply.data());
    }

    alignas(8) Memory heap{};
    alignas(8) std::array<std::byte, 1024> payload{};
    Segments segments{Extent{heap.data(), heap.size()}};
    BatchWriter writer{};
};

Location at(std::size_t offset) { return Location::at(heap_segment, offset); }

START_TEST(random_records_act_as_they_would_one_by_one) {
    for (unsigned seed = 0; seed < 500; ++seed) {
        std::mt19937_64 random(seed);
        Batch batch;
        alignas(8) Memory model{};
        std::array<std::byte, 2048> fetched{};
        std::array<std::byte, 2048> wanted{};
        for (std::size_t used = 0; batch.writer.has_room({64, 40}); used += 40) {
            const std::size_t size = 1 + random() % 40;
            const std::size_t offset = random() % (memory_size - size + 1);
            if (const auto kind = random() % 3; kind == 0) {
                for (std::size_t i = 0; i < size; ++i) model[offset + i] = static_cast<std::byte>(random() % 2);
                batch.writer.put(at(offset), &model[offset], size);
            } else if (kind == 1) {
                std::memcpy(&wanted.at(used), &model[offset], size);
                batch.writer.get(&fetched.at(used), at(offset), size);
            } else {
                const Atomic atomic{static_cast<AtomicOp>(random() % 7), static_cast<std::uint8_t>(4 << random() % 2),
                                    random(), random() % 2};
                const std::size_t word = offset / atomic.size * atomic.size;
                const bool fetches = random() % 2;
                apply_atomic(&model[word], atomic, fetches ? &wanted.at(used) : nullptr);
                batch.writer.atomic(at(word), atomic, fetches ? &fetched.at(used) : nullptr);
            }
        }
        batch.carry_out();
        ck_assert_msg(batch.heap == model && fetched == wanted, "seed %u", seed);
    }
}

START_TEST(a_batch_fills_up_with_records_or_with_its_reply) {
    Batch batch;
    Memory sink{};
    int count = 0;
    for (; batch.writer.has_room(BatchWriter::put_cost(8)); ++count) batch.writer.put(at(0), sink.data(), 8);
    ck_assert_int_eq(count, 1024 / 16);
    batch.writer.start(batch.payload);
    for (count = 0; batch.writer.has_room(BatchWriter::get_cost(256)); ++count) batch.writer.get(&sink, at(0), 256);
    ck_assert_int_eq(count, 1024 / 256);
}

START_TEST(one_bad_record_spoils_the_batch) {
    Memory local{};
    const auto is_accepted = [&](const auto& add) {
        Batch batch;
        batch.writer.put(at(0), local.data(), 8);
        add(batch.writer);
        return batch.is_accepted();
    };
    ck_assert(is_accepted([&](BatchWriter& writer) { writer.put(at(memory_size - 3), local.data(), 3); }));
    ck_assert(!is_accepted([&](BatchWriter& writer) { writer.put(at(memory_size - 3), local.data(), 4); }));
    ck_assert(!is_accepted([&](BatchWriter& writer) { writer.get(local.data(), at(memory_size), 1); }));
    ck_assert(!is_accepted([&](BatchWriter& writer) { writer.get(local.data(), Location::at(3, 0), 1); }));
    ck_assert(!is_accepted([&](BatchWriter& writer) { writer.atomic(at(4), {AtomicOp::add, 8}, nullptr); }));
    // NOLINTNEXTLINE(clang-analyzer-optin.core.EnumCastOutOfRange)
    ck_assert(!is_accepted([&](BatchWriter& writer) { writer.atomic(at(0), {AtomicOp{7}, 8}, nullptr); }));
}

START_TEST(a_batch_that_is_cut_short_is_refused) {
    Batch batch;
    const Memory source{};
    batch.writer.put(at(0), source.data(), 20);
    for (std::size_t size = 1; size < batch.writer.size(); ++size)
        ck_assert(!check_batch(batch.sent().first(size), batch.segments));
}

using Order = Ordering::Verdict;

START_TEST(a_fence_is_free_behind_one_ordered_link) {
    Ordering ordering;
    ordering.sent(Form::write, 2);
    ck_assert(ordering.admit(Form::write, true) == Order::anywhere);
    ordering.fence();
    ck_assert(ordering.admit(Form::write, true) == Order::follow);
    ck_assert(ordering.admit(Form::batch, true) == Order::follow);
    ck_assert_int_eq(ordering.link(), 2);
    ck_assert(ordering.admit(Form::write, false) == Order::wait);
    ck_assert(ordering.admit(Form::atomic, true) == Order::wait);
}

START_TEST(a_fence_waits_for_all_of_several_links) {
    Ordering ordering;
    ordering.sent(Form::write, 0);
    ordering.sent(Form::write, 1);
    ordering.fence();
    ordering.delivered(Form::write);
    ck_assert(ordering.admit(Form::batch, true) == Order::wait);
    ordering.delivered(Form::write);
    ck_assert(ordering.admit(Form::batch, true) == Order::anywhere);
}

START_TEST(a_write_does_not_follow_a_batch_and_nothing_waits_for_a_read) {
    Ordering ordering;
    ordering.sent(Form::read, 1);
    ordering.fence();
    ck_assert(ordering.admit(Form::write, false) == Order::anywhere);
    ordering.sent(Form::batch, 0);
    ordering.fence();
    ordering.delivered(Form::read);
    ck_assert(ordering.admit(Form::write, true) == Order::wait);
}

}  // namespace

int main() {
    return run_tests(
        "batches",
        {random_records_act_as_they_would_one_by_one, a_batch_fills_up_with_records_or_with_its_reply,
         one_bad_record_spoils_the_batch, a_batch_that_is_cut_short_is_refused, a_fence_is_free_behind_one_ordered_link,
         a_fence_waits_for_all_of_several_links, a_write_does_not_follow_a_batch_and_nothing_waits_for_a_read});
}

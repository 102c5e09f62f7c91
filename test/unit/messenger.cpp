// Exactly-once delivery of batches, on a wire that loses and repeats messages.
#include "network/batch/messenger.hpp"

#include "made_up_wire.hpp"
#include "unit.hpp"

namespace {

using namespace railshmem;

struct Party {
    Party(MadeUpWire::End& own, std::size_t replies)
        : end(own), messenger(end.job, 0, end.ports, end.peers, end.island.neighbourhood, buffers, replies) {}

    void news() {}
    bool completed(const Flight& flight) { return messenger.sent(flight), true; }
    bool received(std::uint8_t rail, const MessageBuffer& message, std::size_t size) {
        messenger.receive(rail, message, size, now());
        return true;
    }
    static void failed(const Flight& /*flight*/, const std::string& /*reason*/) { ck_abort(); }

    void serve() {
        while (end.ports.poll(now(), *this)) continue;
        messenger.answer(Urgency::lazy);
        messenger.sender().resend(now());
        while (messenger.sender().take_applied()) ++applied;
    }

    MadeUpWire::End& end;
    Pool<MessageBuffer> buffers{200};
    Messenger messenger;
    int applied = 0;
};

// PE 0 sends to PE 1.
struct Talk : MadeUpWire {
    explicit Talk(std::size_t replies = 8, const simulator::Habits& habits = {})
        : MadeUpWire(habits), target(ends[1], replies) {}

    // A batch that adds 1 to the target's first word so many times, and fetches the old values unless `results` is
    // null.
    Start add(std::size_t count, std::uint64_t* results = nullptr, std::uint64_t after = 0) {
        Batch& batch = batches.emplace_back();
        batch.hop = Hop::to(1);
        batch.buffer = origin.buffers.take();
        batch.after = after;
        batch.fetches_atomically = results;
        batch.writer.start(batch.buffer->payload);
        for (std::size_t i = 0; i < count; ++i)
            batch.writer.atomic(0, {}, {AtomicOp::add, 8, 1}, results ? results + i : nullptr);
        return origin.messenger.sender().send(batch, ends[0].link(), Urgency::now, now());
    }

    void settle() {
        for (int turn = 0; turn < 200; ++turn) {
            pass_time();
            origin.serve();
            target.serve();
        }
    }
    void lose(MessageKind kind) {
        fabric.loses = [kind](std::span<const std::byte> message) {
            return reinterpret_cast<const MessageHeader*>(message.data())->kind == kind;
        };
    }
    void send_again() {
        fabric.loses = {};
        origin.messenger.sender().reroute(Hop::to(1), ends[0].link(), now());
        settle();
    }
    std::uint64_t word() { return ends[1].island.word(0, 0); }

    Party origin{ends[0], 1};
    Party target;
    std::deque<Batch> batches;
};

START_TEST(credits_run_out_and_come_back) {
    Talk talk;
    for (unsigned i = 0; i < credits; ++i) ck_assert(talk.add(1) == Start::started);
    ck_assert(talk.add(1) == Start::blocked);
    talk.settle();
    ck_assert(talk.origin.applied == credits && talk.word() == credits && talk.add(1) == Start::started);
}

START_TEST(a_batch_whose_receipt_was_lost_is_not_applied_again) {
    Talk talk;
    talk.lose(MessageKind::receipts);
    talk.add(3);
    talk.settle();
    ck_assert(talk.origin.applied == 0 && talk.word() == 3);
    talk.send_again();
    ck_assert(talk.origin.applied == 1 && talk.word() == 3);
}

START_TEST(a_lost_reply_is_repeated_with_the_old_values) {
    Talk talk;
    std::array<std::uint64_t, 4> results{9, 9, 9, 9};
    talk.lose(MessageKind::reply);
    talk.add(1, results.data());
    talk.add(3, &results[1]);
    talk.settle();
    ck_assert(talk.origin.applied == 0 && talk.word() == 4);
    talk.send_again();
    ck_assert((results == std::array<std::uint64_t, 4>{0, 1, 2, 3}) && talk.word() == 4);
}

START_TEST(a_batch_waits_for_the_one_that_it_follows) {
    Talk talk;
    talk.lose(MessageKind::batch);
    talk.add(1);
    talk.fabric.loses = {};
    std::uint64_t result = 9;
    talk.add(1, &result, 1);
    talk.settle();
    ck_assert_uint_eq(talk.word(), 0);
    talk.send_again();
    ck_assert(result == 1 && talk.word() == 2);
}

START_TEST(one_reply_buffer_serves_a_flood_of_repeated_batches) {
    Talk talk(1, {.repeats_one_in = 2});
    std::array<std::uint64_t, 24> results{};
    for (std::size_t i = 0; i < results.size(); i += 2) talk.add(2, &results[i]);
    for (int round = 0; round < 10; ++round) talk.settle();
    std::sort(results.begin(), results.end());
    for (std::size_t i = 0; i < results.size(); ++i) ck_assert_uint_eq(results[i], i);
    ck_assert_uint_eq(talk.word(), results.size());
}

START_TEST(a_message_without_the_token_is_dropped) {
    Talk talk;
    talk.ends[0].link().peer->token ^= 2;
    talk.add(1);
    talk.settle();
    ck_assert(talk.origin.applied == 0 && talk.word() == 0);
}

}  // namespace

int main() {
    return run_tests("messenger",
                     {credits_run_out_and_come_back, a_batch_whose_receipt_was_lost_is_not_applied_again,
                      a_lost_reply_is_repeated_with_the_old_values, a_batch_waits_for_the_one_that_it_follows,
                      one_reply_buffer_serves_a_flood_of_repeated_batches, a_message_without_the_token_is_dropped});
}

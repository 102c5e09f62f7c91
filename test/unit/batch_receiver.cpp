// BatchReceiver: each batch takes effect once, however often and in whatever order it comes, and is answered.
#include "made_up_job.hpp"

namespace {

using namespace railshmem;
using Words = std::vector<std::uint64_t>;

// PE 0's batches add 1 to a word of PE 1, so many times.
struct Receiving : MadeUpJob {
    struct Batch {
        std::uint64_t number;
        std::size_t adds = 1;
        bool fetches = false;
        std::int8_t after = 0;
        std::uint8_t behind = 0;
        Urgency urgency = Urgency::now;
        int gateway = 0;  // if it is relayed
    };

    explicit Receiving(std::size_t replies = 8) : MadeUpJob({.pes = 3, .capacities = {.replies = replies}}) {
        connect();
    }

    void deliver(const Batch& batch) {
        alignas(8) std::array<std::byte, 1024> payload{};
        BatchWriter writer{};
        writer.start(payload);
        std::uint64_t result = 0;
        for (std::size_t n = 0; n < batch.adds; ++n)
            writer.atomic(0, heap_at(0), {AtomicOp::add, 8, 1}, batch.fetches ? &result : nullptr);
        MessageHeader header = Rails::header_of(MessageKind::batch, batch.number, batch.gateway != 0);
        header.urgency = batch.urgency;
        header.after = batch.after;
        header.behind = batch.behind;
        const int pe = std::max(batch.gateway, 1);
        worker(pe).receiver.receive(link(pe, 0), header, {payload.data(), writer.size()}, worker(pe).rails());
    }
    std::vector<Heard> answers(Urgency at_least = Urgency::now) {
        for (const int pe : {1, 2}) worker(pe).receiver.acknowledge(at_least, worker(pe).rails());
        std::vector<Heard> heard = intercept(0);
        intercept(1);
        return heard;
    }
    Heard answer_to(const Batch& batch, MessageKind wanted) {
        deliver(batch);
        const std::vector<Heard> heard = answers();
        ck_assert(heard.size() == 1 && heard[0].header.kind == wanted);
        return heard[0];
    }
    Words reply_to(const Batch& batch) {
        const Heard reply = answer_to(batch, MessageKind::reply);
        ck_assert_uint_eq(reply.header.number, batch.number);
        Words words(reply.payload.size() / 8);
        std::memcpy(words.data(), reply.payload.data(), reply.payload.size());
        return words;
    }
};

START_TEST(a_repeated_batch_is_acknowledged_again_and_not_applied) {
    Receiving job;
    for (int copy = 0; copy < 2; ++copy) {
        const auto heard = job.answer_to({1, 3}, MessageKind::acknowledgement).header.acknowledgements;
        ck_assert(heard.newest[0] == 1 && heard.applied[0] == 1 && job.word(1) == 3);
    }
    for (unsigned number = 2; number <= 3 * tuning::credits; ++number) job.deliver({number});
    job.deliver({1, 3});
    ck_assert_uint_eq(job.word(1), 2 + 3 * tuning::credits);
}

START_TEST(a_repeated_batch_gets_the_old_values) {
    Receiving job;
    for (int copy = 0; copy < 2; ++copy) {
        ck_assert((job.reply_to({1, 1, true}) == Words{0}));
        ck_assert((job.reply_to({2, 3, true, 0, 1}) == Words{1, 2, 3}));
        ck_assert_uint_eq(job.word(1), 4);
    }
}

START_TEST(a_batch_is_refused_until_its_predecessor_is_applied) {
    Receiving job;
    const Receiving::Batch second{.number = 2, .fetches = true, .after = 1, .behind = 1};
    ck_assert(job.answer_to(second, MessageKind::refusal).header.number == 2 && job.word(1) == 0);
    job.answer_to({1}, MessageKind::acknowledgement);
    ck_assert((job.reply_to(second) == Words{1}));
}

START_TEST(the_last_reply_buffer_is_for_the_oldest_batch_until_a_later_one_frees_it) {
    Receiving job(1);
    const Receiving::Batch early{.number = 2, .adds = 2, .fetches = true, .behind = 1};
    job.answer_to(early, MessageKind::refusal);
    ck_assert((job.reply_to({1, 2, true}) == Words{0, 1}));
    job.answer_to(early, MessageKind::refusal);
    ck_assert((job.reply_to({2, 2, true}) == Words{2, 3}));
}

START_TEST(a_lazy_acknowledgement_waits_and_rides_on_any_message) {
    Receiving job;
    job.deliver({.number = 1, .urgency = Urgency::lazy});
    job.deliver({.number = 3, .behind = 2, .urgency = Urgency::lazy});
    ck_assert(job.answers(Urgency::soon).empty() && job.worker(1).receiver.owes_any());
    const auto heard = job.answer_to({4, 1, true, 0, 3}, MessageKind::reply).header.acknowledgements;
    ck_assert(heard.newest[0] == 3 && heard.applied[0] == 0b101);
    ck_assert(job.answers(Urgency::lazy).empty() && !job.worker(1).receiver.owes_any());

    job.deliver({.number = 2, .urgency = Urgency::lazy});
    ck_assert_uint_eq(job.answers(Urgency::lazy).at(0).header.acknowledgements.applied[0], 0b111);
}

START_TEST(a_relayed_batch_is_applied_by_one_gateway_and_acknowledged_by_any) {
    Receiving job;
    for (const int gateway : {2, 1}) {
        const auto heard = job.answer_to({.number = 1, .gateway = gateway}, MessageKind::acknowledgement);
        ck_assert(heard.header.acknowledgements.newest[1] == 1 && job.word(1) == 1 && job.word(2) == 0);
    }
    job.deliver({1});
    ck_assert_msg(job.word(1) == 2, "direct batches have numbers of their own");
}

const bool batch_receiver_tests = add_tests(
    "batch_receiver", {a_repeated_batch_is_acknowledged_again_and_not_applied, a_repeated_batch_gets_the_old_values,
                       a_batch_is_refused_until_its_predecessor_is_applied,
                       the_last_reply_buffer_is_for_the_oldest_batch_until_a_later_one_frees_it,
                       a_lazy_acknowledgement_waits_and_rides_on_any_message,
                       a_relayed_batch_is_applied_by_one_gateway_and_acknowledged_by_any});

}  // namespace

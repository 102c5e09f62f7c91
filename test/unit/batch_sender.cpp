// BatchSender: numbers, credits, and which batches an acknowledgement stands for.
#include "made_up_job.hpp"

namespace {

using namespace railshmem;
using Numbers = std::vector<std::uint64_t>;

struct Sending : MadeUpJob {
    explicit Sending(bool is_relayed = false) : sender(is_relayed) { connect(); }

    Request& batch_of(std::size_t fetches) {
        Request& batch = batches.emplace_back();
        batch.writer.start(batch.message.payload);
        batch.fetches_atomically = fetches > 0;
        for (std::size_t n = 0; n < fetches; ++n) batch.writer.atomic(0, {}, {AtomicOp::add, 8, 1}, &result);
        return batch;
    }
    Request& send(Request& batch) {
        ck_assert(sender.send(batch, link(0, 1), Urgency::soon, worker().rails()));
        return batch;
    }
    void send_empty(unsigned count) {
        for (; count > 0; --count) send(batch_of(0));
    }
    [[nodiscard]] Numbers applied(const Acknowledgements& heard) const {
        Numbers numbers;
        sender.for_each_applied(heard, [&](const Request& batch) { numbers.push_back(batch.number); });
        return numbers;
    }

    BatchSender sender;
    std::deque<Request> batches;
    std::uint64_t result = 0;
};

START_TEST(credits_come_back_only_with_the_oldest_batch) {
    Sending job;
    job.send_empty(tuning::credits);
    ck_assert_uint_eq(job.sender.credits_left(), 0);
    job.sender.answered(job.batches[1]);
    ck_assert(job.sender.credits_left() == 0 && !job.sender.find(2) && job.sender.find(3) == &job.batches[2]);
    job.sender.answered(job.batches[0]);
    ck_assert_uint_eq(job.sender.credits_left(), 2);
    job.send_empty(1);
    ck_assert(!job.sender.find(1) && job.sender.find(tuning::credits + 1) == &job.batches.back());
}

START_TEST(a_batch_that_is_sent_again_keeps_its_number_and_takes_no_credit) {
    Sending job;
    job.send_empty(3);
    job.sender.answered(job.batches[0]);
    job.send(job.batches[2]);
    const auto heard = job.intercept(1);
    ck_assert(heard.size() == 4 && job.sender.credits_left() == tuning::credits - 2);
    ck_assert(heard[2].header.number == 3 && heard[2].header.behind == 2);
    ck_assert(heard[3].header.number == 3 && heard[3].header.behind == 1);
}

START_TEST(a_batch_names_its_predecessor_until_that_is_answered) {
    Sending job;
    job.send_empty(2);
    Request& third = job.batch_of(0);
    third.after = 1;
    job.send(third);
    job.sender.answered(job.batches[0]);
    job.send(third);
    const auto heard = job.intercept(1);
    ck_assert(heard.at(1).header.after == 0 && heard.at(2).header.after == 2 && heard.at(3).header.after == 0);
}

START_TEST(a_batch_that_the_rail_refuses_gets_no_number) {
    Sending job;
    Request& batch = job.batch_of(0);
    job.fabric.habits.refuses_one_in = 1;
    ck_assert(!job.sender.send(batch, job.link(0, 1), Urgency::soon, job.worker().rails()));
    ck_assert(batch.number == 0 && !job.sender.has_unanswered());
    job.fabric.habits.refuses_one_in = 0;
    ck_assert_uint_eq(job.send(batch).number, 1);
}

START_TEST(an_acknowledgement_stands_for_the_batches_of_its_own_kind) {
    Sending job(true);
    job.send_empty(5);
    Acknowledgements heard{};
    for (const unsigned number : {4, 1, 3}) heard.add(true, number);
    heard.add(false, 2);
    ck_assert((job.applied(heard) == Numbers{1, 3, 4}));
    job.sender.answered(job.batches[2]);
    ck_assert((job.applied(heard) == Numbers{1, 4}));
    heard.add(true, 6);
    ck_assert_msg(job.applied(heard).empty(), "one that names a batch which was never sent is believed");
}

START_TEST(a_kept_reply_is_released_by_a_batch_that_leaves_after_its_arrival) {
    Sending job;
    job.sender.answered(job.send(job.batch_of(1)));
    ck_assert(!job.sender.has_kept_replies());
    const Request& fetches = job.send(job.batch_of(2));
    job.send_empty(1);
    ck_assert(job.sender.has_kept_replies() && !job.sender.needs_empty_batch());
    job.sender.answered(fetches);
    ck_assert(job.sender.needs_empty_batch());
    job.send_empty(1);
    ck_assert(!job.sender.has_kept_replies());
}

START_TEST(a_buffer_that_the_provider_still_has_is_left_as_it_is) {
    Sending job;
    unsigned account = 0;
    Request& batch = job.batches.emplace_back();
    Buffer* first = batch.rare.buffer = Buffer::take(job.worker().buffers, account);
    const std::vector data(1000, std::byte{3});
    batch.writer.start(first->message.payload);
    batch.writer.put(0, heap_at(0), data.data(), data.size());
    job.send(job.send(batch));
    ck_assert(batch.rare.buffer != first && account == 2);
    const auto heard = job.intercept(1);
    ck_assert(heard.size() == 2 && heard[0].payload.size() == 1008 && heard[0].payload == heard[1].payload);
    job.intercept(0);
    ck_assert_uint_eq(account, 1);
}

const bool batch_sender_tests = add_tests(
    "batch_sender",
    {credits_come_back_only_with_the_oldest_batch, a_batch_that_is_sent_again_keeps_its_number_and_takes_no_credit,
     a_batch_names_its_predecessor_until_that_is_answered, a_batch_that_the_rail_refuses_gets_no_number,
     an_acknowledgement_stands_for_the_batches_of_its_own_kind,
     a_kept_reply_is_released_by_a_batch_that_leaves_after_its_arrival,
     a_buffer_that_the_provider_still_has_is_left_as_it_is});

}  // namespace

// Stream: what may leave, what a fence and a quiet wait for, and when a batch leaves.
#include "made_up_job.hpp"

namespace {

using namespace railshmem;
using Admission = Ordering::Verdict;

// Requests in flight on two links, as Ordering sees them.
struct InFlight : Ordering {
    Request& send(Form form, std::size_t link, std::uint64_t number = 0) {
        Request& request = requests.emplace_back();
        request.kind.form = form;
        request.link = &links.at(link);
        request.phase = phase();
        request.number = number;
        sent(request);
        return request;
    }
    void fence() { enter(phase() + 1); }

    std::array<Link, 2> links;
    std::deque<Request> requests;
};

START_TEST(a_fence_is_free_behind_one_connection) {
    InFlight stream;
    stream.send(Form::write, 1);
    ck_assert(stream.admit(Form::write, true) == Admission::anywhere);
    stream.fence();
    ck_assert(stream.admit(Form::write, true) == Admission::follow && stream.link() == &stream.links[1]);
    ck_assert(stream.admit(Form::batch, true) == Admission::follow);
    ck_assert(stream.admit(Form::write, false) == Admission::wait);
    ck_assert(stream.admit(Form::atomic, true) == Admission::wait);
    stream.scatter();
    ck_assert(stream.admit(Form::write, true) == Admission::wait);
}

// Its first copy may be applied before the batch that its second names.
START_TEST(nothing_follows_a_batch_that_was_sent_again) {
    InFlight stream;
    stream.send(Form::batch, 0, 1);
    Request& second = stream.send(Form::batch, 0, 2);
    stream.left(second);
    second.rare.is_repeat = true;
    stream.sent(second);
    stream.fence();
    ck_assert(stream.admit(Form::batch, true) == Admission::wait);
}

START_TEST(a_fence_waits_for_all_of_several_links) {
    InFlight stream;
    const Request& first = stream.send(Form::write, 0);
    const Request& second = stream.send(Form::write, 1);
    stream.fence();
    stream.left(first);
    ck_assert(stream.admit(Form::batch, true) == Admission::wait);
    stream.left(second);
    ck_assert(stream.admit(Form::batch, true) == Admission::anywhere);
}

START_TEST(a_write_does_not_follow_a_batch_and_nothing_waits_for_a_read) {
    InFlight stream;
    const Request& read = stream.send(Form::read, 1);
    stream.fence();
    ck_assert(stream.admit(Form::write, false) == Admission::anywhere);
    stream.send(Form::batch, 0, 1);
    stream.fence();
    stream.left(read);
    ck_assert(stream.admit(Form::write, true) == Admission::wait);
}

START_TEST(batches_on_one_link_name_their_predecessors) {
    InFlight stream;
    stream.send(Form::batch, 0, 7);
    stream.send(Form::write, 0);
    ck_assert(stream.predecessor(stream.links[0]) == 7 && stream.predecessor(stream.links[1]) == 0);
}

bool is_sent(const Request& request) { return request.kind.state == Request::State::sent; }

// Too large for a batch, and small enough for one stripe.
const std::array<std::uint64_t, 1250> large_put{1};

START_TEST(a_fence_waits_for_its_own_target_alone) {
    MadeUpJob job({.pes = 3, .provider = "efa"});
    job.connect();
    const Request& first = job.put(1, 0, &large_put, sizeof large_put);
    job.fence();
    const Request& second = job.put(1, 16 << 10, &large_put, sizeof large_put);
    const Request& other = job.put(2, 0, &large_put, sizeof large_put);
    ck_assert(is_sent(first) && !is_sent(second) && is_sent(other));
    job.run_until([&] { return is_sent(second); });
    ck_assert_uint_eq(job.word(1), 1);
}

START_TEST(what_follows_a_fence_keeps_to_the_connection_of_what_is_before_it) {
    MadeUpJob job({.rails = 2});
    job.connect();
    const Request& first = job.put(1, 0, &large_put, sizeof large_put);
    job.fence();
    const Request& second = job.put(1, 0, &large_put, sizeof large_put);
    ck_assert(is_sent(second) && second.link == first.link);
    job.quiet();
    const Link* one = job.put(1, 0, &large_put, sizeof large_put).link;
    ck_assert(one && one != &job.link(0, 1, 0));
}

START_TEST(a_repeat_does_not_wait_for_its_own_phase) {
    MadeUpJob job({.rails = 2});
    job.connect();
    const auto send = [&](std::uint64_t value) -> Request& {
        Request& batch = job.put(1, 8 * value, &value, sizeof value);
        network::flush(job.streams());
        return batch;
    };
    Request& first = send(1);
    const Request& second = send(2);
    job.fence();
    const Request& fenced = send(3);
    ck_assert(is_sent(second) && second.link != first.link && !is_sent(fenced));
    first.stream->send_again(job.worker(), first);
    job.worker().issued();
    ck_assert(is_sent(first) && !is_sent(fenced));
    job.quiet();
    ck_assert_uint_eq(job.word(1, 24), 3);
}

START_TEST(a_signal_stands_aside_for_other_work_but_not_for_a_fence) {
    MadeUpJob job({.provider = "efa"});
    job.connect();
    job.put(1, 0, &large_put, sizeof large_put);
    issue::put_signal(job.streams(), 1, heap_at(16 << 10), &large_put, sizeof large_put, heap_at(60 << 10),
                      {AtomicOp::add, 8, 1}, Wait::no);
    const Request& signal = *job.streams().to(1)->unfinished().last();
    const Request& later = job.put(1, 32 << 10, &large_put, sizeof large_put);
    job.fence();
    const Request& fenced = job.put(1, 48 << 10, &large_put, sizeof large_put);
    ck_assert(signal.kind.state == Request::State::held && is_sent(later) && !is_sent(fenced));
    job.run_until([&] { return is_sent(signal); });
    ck_assert(job.word(1, 16 << 10) == 1 && !is_sent(fenced));
    job.run_until([&] { return is_sent(fenced); });
    ck_assert_uint_eq(job.word(1, 60 << 10), 1);
}

START_TEST(a_call_on_an_idle_stream_leaves_at_once_and_the_next_ones_share_a_batch) {
    MadeUpJob job;
    job.connect();
    job.put_word(1, 0, 1);
    ck_assert(job.fabric.messages == 1 && job.worker().buffers.available() == job.worker().buffers.size());
    for (std::size_t n = 1; n <= 100; ++n) job.put_word(1, 8 * n, n);
    ck_assert(job.fabric.messages == 1 && job.streams().to(1)->batches() == 2);
    job.quiet();
    ck_assert(job.word(1, 800) == 100 && job.streams().completed[outward] == 101);
}

START_TEST(a_batch_leaves_when_it_is_full) {
    MadeUpJob job;
    job.connect();
    job.streams().set_batch_session(true);
    for (std::size_t n = 0; n < job.worker().payload_limit / 16; ++n) job.put_word(1, 0, n);
    ck_assert_uint_eq(job.fabric.messages, 0);
    job.put_word(1, 0, 0);
    ck_assert(job.fabric.messages == 1 && job.fabric.message_bytes + 16 > job.worker().payload_limit);
}

START_TEST(only_a_few_signals_between_two_waits_leave_at_once) {
    MadeUpJob job;
    job.connect();
    for (int wait = 0; wait < 2; ++wait) {
        const std::uint64_t before = job.fabric.messages;
        for (int signal = 0; signal < 100; ++signal) {
            issue::atomic(job.streams(), 1, heap_at(0), {AtomicOp::add, 8, 1}, nullptr, issue::Waiter::target);
            job.worker().issued();
        }
        ck_assert_uint_eq(job.fabric.messages - before, 1 + tuning::prompt_signals);
        job.quiet();
    }
    ck_assert_uint_eq(job.word(1), 200);
}

START_TEST(a_third_target_goes_through_the_gateway_and_a_fence_waits_for_what_did) {
    MadeUpJob job({.pes = 5});
    job.connect();
    for (const int pe : {1, 2, 3}) job.put_word(pe, 0, 5);
    const Stream* relay = job.streams().nodes[1].relay;
    ck_assert(relay && !job.streams().to(3));
    ck_assert(relay->oldest(0, UINT64_MAX, 1 << 2) && !relay->oldest(0, UINT64_MAX, 1 << 3));
    job.fence();
    const Request& same = job.put(3, 8, &large_put, sizeof large_put);
    const Request& other = job.put(4, 8, &large_put, sizeof large_put);
    ck_assert(!is_sent(same) && is_sent(other));
    job.pes[3].polls = false;
    job.run_until([&] { return is_sent(same); });
    ck_assert_uint_eq(job.word(3), 5);
}

START_TEST(a_stream_holds_only_so_many_requests) {
    MadeUpJob job;
    Stream& stream = *job.worker().stream(job.streams(), 1);
    while (stream.has_room(job.worker(), {})) job.put(1, 0, &large_put, sizeof large_put);
    ck_assert_uint_eq(stream.requests(), tuning::requests_per_stream);
    job.quiet();
    ck_assert(stream.is_idle() && stream.has_room(job.worker(), {}));
}

const bool stream_tests = add_tests(
    "stream",
    {a_fence_is_free_behind_one_connection, a_fence_waits_for_all_of_several_links,
     a_write_does_not_follow_a_batch_and_nothing_waits_for_a_read, batches_on_one_link_name_their_predecessors,
     nothing_follows_a_batch_that_was_sent_again, a_fence_waits_for_its_own_target_alone,
     what_follows_a_fence_keeps_to_the_connection_of_what_is_before_it, a_repeat_does_not_wait_for_its_own_phase,
     a_signal_stands_aside_for_other_work_but_not_for_a_fence,
     a_call_on_an_idle_stream_leaves_at_once_and_the_next_ones_share_a_batch, a_batch_leaves_when_it_is_full,
     only_a_few_signals_between_two_waits_leave_at_once,
     a_third_target_goes_through_the_gateway_and_a_fence_waits_for_what_did, a_stream_holds_only_so_many_requests});

}  // namespace

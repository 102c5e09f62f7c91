// Worker: its streams, its pools, and what its polls and ticks see to.
#include "made_up_job.hpp"

namespace {

using namespace railshmem;

START_TEST(a_stream_is_made_once_its_peer_is_known_and_stays) {
    MadeUpJob job;
    Worker& worker = job.worker();
    job.pes[1].is_published = false;
    ck_assert(!worker.stream(job.streams(), 1));
    job.pes[1].is_published = true;
    const Stream* stream = worker.stream(job.streams(), 1);
    job.put_word(1, 0, 1);
    job.quiet();
    job.run(1);
    ck_assert(stream && worker.stream(job.streams(), 1) == stream);
    const Stream* other = worker.stream(*job.pes[0].network->open_streams(Purpose::shared), 1);
    ck_assert(other != stream && &other->destination() == &stream->destination());
}

START_TEST(a_tick_sends_an_open_batch_and_then_nothing_needs_a_timer) {
    MadeUpJob job;
    job.connect();
    job.streams().set_batch_session(true);
    job.put_word(1, 0, 7);
    ck_assert(job.fabric.messages == 0 && job.worker().needs_timer());
    ck_assert_double_lt(job.run_until([&] { return job.word(1) == 7; }), 2 * tuning::tick);
    job.run(10 * tuning::tick);
    for (const int pe : {0, 1}) ck_assert(job.worker(pe).is_idle() && !job.worker(pe).needs_timer());
}

START_TEST(one_of_many_open_batches_lingers_only_while_it_grows) {
    MadeUpJob job;
    job.connect();
    std::vector<StreamSet*> sets(3UL * tuning::batches_per_tick);
    const auto add_to = [&](StreamSet* set) { ck_assert(issue::put(*set, 1, heap_at(0), "", 1, Wait::no)); };
    const auto tick = [&] {
        job.run_until([&, due = job.worker().next_tick()] { return job.worker().next_tick() > due; });
    };
    for (StreamSet*& set : sets) {
        set = job.pes[0].network->open_streams(Purpose::shared);
        set->set_batch_session(true);
        add_to(set);
    }
    tick();
    ck_assert_uint_eq(job.fabric.messages, 0);
    for (StreamSet* set : std::span(sets).subspan(1)) add_to(set);
    tick();
    ck_assert(!sets[0]->to(1)->open_batch && sets[1]->to(1)->open_batch);
}

START_TEST(stopped_peers_leave_room_for_the_others_however_many_contexts_flood_them) {
    MadeUpJob job({.pes = 4, .capacities = {.requests = 64, .buffers = 32}});
    job.connect();
    const std::vector<std::byte> bytes(9000);
    for (const int stopped : {1, 2}) {
        job.pes[stopped].polls = false;
        while (issue::put(*job.pes[0].network->open_streams(Purpose::shared), stopped, heap_at(0), bytes.data(),
                          bytes.size(), Wait::yes))
            job.worker().issued();
    }
    ck_assert_uint_lt(job.worker().buffers.available(), 16);
    job.put_word(3, 0, 9);
    job.quiet();
    ck_assert_uint_eq(job.word(3), 9);
}

START_TEST(a_stopped_gateway_is_replaced_and_its_batch_counts_once) {
    MadeUpJob job({.pes = 5});
    job.connect();
    job.pes[1].polls = false;
    for (const int pe : {2, 3, 4}) job.add(pe, 0);
    const Destination& node = job.streams().nodes[1].relay->destination();
    ck_assert_int_eq(node.peer->pe, 1);
    job.quiet();
    ck_assert(node.peer->pe == 2 && job.word(4) == 1);
    job.pes[1].polls = true;
    job.run(0.1);
    ck_assert(job.worker(1).receiver.received() == 1 && job.word(4) == 1);
}

START_TEST(one_reply_buffer_serves_a_flood_of_repeated_batches) {
    MadeUpJob job({.provider = "efa", .habits = {.repeats_one_in = 2}, .capacities = {.replies = 1}});
    job.connect();
    job.streams().set_batch_session(true);
    std::array<std::uint64_t, 24> results{};
    for (std::size_t n = 0; n < results.size(); ++n) {
        job.add(1, 0, &results[n]);
        if (n % 2 == 1) job.worker().send_batches(job.streams());
    }
    job.quiet();
    std::sort(results.begin(), results.end());
    for (std::size_t n = 0; n < results.size(); ++n) ck_assert_uint_eq(results[n], n);
    job.run(0.1);
    ck_assert(job.word(1) == results.size() && job.link(1, 0).peer->source->kept.empty());
}

START_TEST(a_message_without_the_token_is_dropped) {
    MadeUpJob job;
    job.connect();
    job.link(0, 1).peer->token ^= 2;
    job.put_word(1, 0, 1);
    job.run(0.01);
    ck_assert(job.fabric.messages == 1 && job.worker(1).receiver.received() == 0 && job.word(1) == 0);
}

const bool worker_tests =
    add_tests("worker", {a_stream_is_made_once_its_peer_is_known_and_stays,
                         a_tick_sends_an_open_batch_and_then_nothing_needs_a_timer,
                         one_of_many_open_batches_lingers_only_while_it_grows,
                         stopped_peers_leave_room_for_the_others_however_many_contexts_flood_them,
                         a_stopped_gateway_is_replaced_and_its_batch_counts_once,
                         one_reply_buffer_serves_a_flood_of_repeated_batches, a_message_without_the_token_is_dropped});

}  // namespace

// Link: its connection, and what it learns from the loads that it carries.
#include "made_up_job.hpp"

namespace {

using namespace railshmem;

START_TEST(small_loads_teach_the_round_trip_and_take_no_memory) {
    Link link;
    link.sent({8}, 1);
    link.delivered({8}, 1, 1.25);
    ck_assert(link.round_trip.expected() == 0.25 && !link.flows && !link.watched);
}

START_TEST(a_load_waits_only_behind_bulk_in_its_own_direction) {
    Link link;
    const Load bulk{1'000'000, outward};
    link.sent(bulk, 1);
    link.delivered(bulk, 1, 2);
    for (int count = 0; count < 3; ++count) link.sent(bulk, 2);
    ck_assert_double_eq_tol(link.time_to_deliver(bulk, 2), 4, 1e-6);
    ck_assert_double_eq_tol(link.time_to_deliver({8, outward}, 2), 3, 1e-6);
    ck_assert(link.time_to_deliver({8, inward}, 2) == 0 && link.carries_bulk());
    for (int count = 0; count < 3; ++count) link.lost(bulk);
    ck_assert(link.time_to_deliver({8, outward}, 2) == 0 && !link.carries_bulk());
}

START_TEST(a_link_connects_when_it_is_first_used) {
    MadeUpJob job({.pes = 3, .rails = 2, .variables = {"SHMEM_OFI_TX_POLICY=single"}});
    job.run(1);
    ck_assert_uint_eq(job.fabric.connections, 0);
    job.put_word(1, 0, 1);
    job.quiet();
    ck_assert_uint_eq(job.fabric.connections, 1);
    const Link& ours = job.link(0, 1);
    const Link& theirs = job.link(1, 0);
    ck_assert(ours.is_open() && theirs.is_open() && ours.connection.remote_id == theirs.connection.id);
}

START_TEST(two_ends_that_connect_at_once_keep_one_connection) {
    MadeUpJob job;
    job.worker(0).probe(1, {});
    job.worker(1).probe(0, {});
    job.run(1);
    ck_assert(job.link(0, 1).is_open() && job.link(1, 0).is_open());
    ck_assert(job.fabric.connections == 2 && job.fabric.open_endpoints() == 2);
}

START_TEST(a_request_to_connect_needs_the_token_and_a_new_serial) {
    MadeUpJob job;
    job.connect();
    Transport& target = job.worker(1).transport;
    Link& link = job.link(1, 0);
    const auto admitted = [&](std::uint64_t token, std::uint32_t serial) {
        return target.connector.admit(0, {token, job.info(0).token, 0, 0, 0, serial, 0, 0, 0}, target.peers);
    };
    ck_assert(admitted(job.info(1).token, link.remote_serial + 1) == &link);
    ck_assert(!admitted(job.info(1).token, link.remote_serial));
    ck_assert(!admitted(job.info(1).token + 1, link.remote_serial + 1));
}

START_TEST(attempts_to_connect_slow_down_to_a_limit) {
    Link link;
    Seconds pause = tuning::first_reconnect;
    for (int attempt = 0; attempt < 300; ++attempt, pause = std::min(2 * pause, tuning::slowest_reconnect)) {
        Connector::back_off(link, 0);
        ck_assert_double_eq(link.connect_at, pause);
    }
}

START_TEST(both_ends_count_the_same_writes_over_all_connections) {
    MadeUpJob job({.variables = {"SHMEM_OFI_BATCH=off"}});
    for (std::uint64_t round = 1; round <= 3; ++round) {
        job.put_word(1, 0, round);
        job.put_word(1, 8, round);
        job.quiet();
        Link& link = job.link(0, 1);
        ck_assert(link.writes == 2 * round && job.link(1, 0).connection.writes_landed == 2 * round);
        job.worker().recovery.cut(link, Recovery::Cause::broken, job.worker().rails(), now());
        job.run_until([&] { return job.fabric.open_endpoints() == 0; });
    }
    ck_assert_uint_eq(job.fabric.connections, 3);
}

const bool link_tests = add_tests(
    "link", {small_loads_teach_the_round_trip_and_take_no_memory, a_load_waits_only_behind_bulk_in_its_own_direction,
             a_link_connects_when_it_is_first_used, two_ends_that_connect_at_once_keep_one_connection,
             a_request_to_connect_needs_the_token_and_a_new_serial, attempts_to_connect_slow_down_to_a_limit,
             both_ends_count_the_same_writes_over_all_connections});

}  // namespace

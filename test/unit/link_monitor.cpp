// LinkMonitor: which link is given up, how soon, when it is tried again, and what the user is told.
#include "made_up_job.hpp"

namespace {

using namespace railshmem;

struct Monitored : MadeUpJob {
    explicit Monitored(int count = 2, std::size_t rails = 2) : MadeUpJob({.pes = count, .rails = rails}) { connect(); }

    // Round-robin gives each rail one of these.
    void send_on_each_rail(int pe = 1) {
        for (int rail = 0; rail < 2; ++rail) put(pe, 0, bytes.data(), bytes.size());
    }
    // Returns how long it takes to give the link up.
    Seconds lose_second_rail(std::size_t least_size = 0) {
        block(1, least_size);
        send_on_each_rail();
        return run_until([&] { return link(0, 1, 1).is_down(); });
    }

    const Seconds silence = settings.failover_seconds;
    std::vector<std::byte> bytes = std::vector<std::byte>(10'000);
};

START_TEST(a_silent_link_is_given_up_in_time_and_taken_back) {
    Monitored job;
    ck_assert_double_eq_tol(job.lose_second_rail(), job.silence, job.silence / 3);
    ck_assert(job.link(0, 1).peer->usable_count == 1 && job.link(0, 1).health == Link::Health::up);
    job.run(10 * job.silence);
    ck_assert_uint_eq(job.told.size(), 1);
    ck_assert_str_eq(
        job.told[0].c_str(),
        "warning: the link from rail1 on host0 to rail1 on host1 has failed; the others take over its work");
    job.mend();
    ck_assert_double_lt(job.run_until([&] { return !job.link(0, 1, 1).is_down(); }), 3 * job.silence);
    ck_assert(job.link(0, 1).peer->usable_count == 2 && job.told.size() == 2 && job.told[1].ends_with("in use again"));
}

START_TEST(an_idle_link_is_not_probed) {
    Monitored job;
    job.block(1);
    job.run(10 * job.silence);
    ck_assert(job.fabric.messages == 0 && !job.link(0, 1, 1).is_down());
}

START_TEST(no_link_is_blamed_for_a_stopped_peer) {
    Monitored job;
    job.pes[1].polls = false;
    job.send_on_each_rail();
    job.run_until([&, end = now() + 10 * job.silence] {
        ck_assert_uint_eq(job.link(0, 1).peer->usable_count, 2);
        return now() > end;
    });
    job.pes[1].polls = true;
    job.quiet();
    ck_assert(job.told.empty());
}

START_TEST(the_last_link_is_kept_and_connected_anew) {
    Monitored job(2, 1);
    job.block(0);
    job.put_word(1, 0, 3);
    job.run(28);
    ck_assert(!job.link(0, 1).is_down() && job.fabric.connections > 1);
    job.mend();
    ck_assert_double_lt(job.run_until([&] { return job.word(1) == 3; }), tuning::connect_time + job.silence);
}

START_TEST(a_link_that_drops_only_large_packets_stays_out) {
    Monitored job;
    job.lose_second_rail(2000);
    job.run(10 * job.silence);
    ck_assert(job.link(0, 1, 1).is_down() && job.told.size() == 1 && job.streams().busy.empty());
}

START_TEST(nobody_is_told_if_a_new_connection_works) {
    Monitored job;
    job.block(1);
    job.fabric.blocks = [blocked = job.fabric.blocks, since = now()](const simulator::Crossing& crossing) {
        return blocked(crossing) && crossing.opened < since;
    };
    job.send_on_each_rail();
    job.quiet();
    job.run(3 * job.silence);
    ck_assert(job.link(0, 1, 1).health == Link::Health::up && job.fabric.connections > 2 && job.told.empty());
}

START_TEST(a_link_that_flaps_is_left_alone_for_twice_as_long) {
    Monitored job;
    for (const double silences : {1, 2, 4}) {
        job.lose_second_rail();
        ck_assert_double_eq(job.link(0, 1, 1).watch().pause, silences * job.silence);
        job.run(job.silence);
        job.mend();
        job.run_until([&] { return !job.link(0, 1, 1).is_down(); });
    }
}

START_TEST(a_dead_rail_costs_the_next_peer_no_silence) {
    Monitored job(3);
    job.lose_second_rail();
    job.quiet();
    job.run(job.silence / 4);
    const Seconds start = now();
    job.send_on_each_rail(2);
    job.quiet();
    ck_assert_double_lt(now() - start, job.silence / 100);
}

const bool link_monitor_tests = add_tests(
    "link_monitor", {a_silent_link_is_given_up_in_time_and_taken_back, an_idle_link_is_not_probed,
                     no_link_is_blamed_for_a_stopped_peer, the_last_link_is_kept_and_connected_anew,
                     a_link_that_drops_only_large_packets_stays_out, nobody_is_told_if_a_new_connection_works,
                     a_link_that_flaps_is_left_alone_for_twice_as_long, a_dead_rail_costs_the_next_peer_no_silence});

}  // namespace

// Progress: when the thread watches a worker, when it is roused, and what it does for a program that computes.
#include "made_up_job.hpp"

namespace {

using namespace railshmem;

struct Watched {
    bool was_roused() const {
        pollfd descriptor{alarm.descriptor(), POLLIN, 0};
        const bool has_rung = sleep_on({&descriptor, 1}, 0);
        alarm.clear();
        return has_rung;
    }
    void wait() {
        duty.wait_begins();
        duty.wait_ends(0);
    }

    simulator::Scheduler scheduler{1};
    simulator::Process process;
    Alarm alarm = (scheduler.process = &process, Alarm());
    Progress::Duty duty{alarm};
};

START_TEST(it_sleeps_on_the_rails_of_a_program_that_computes) {
    Watched worker;
    const Progress::Duty::Plan plan = worker.duty.plan(1, false, false);
    ck_assert(plan.watches && !plan.ticks);
    worker.duty.worked([] { return false; });
    ck_assert(!worker.was_roused());
    worker.duty.worked([] { return true; });
    ck_assert(worker.was_roused() && worker.duty.plan(1, false, true).ticks);
}

START_TEST(it_stays_out_of_the_way_of_a_program_that_polls) {
    Watched worker;
    worker.wait();
    ck_assert(worker.was_roused());
    for (int look = 0; look < 3; ++look) {
        const Progress::Duty::Plan plan = worker.duty.plan(1, false, false);
        ck_assert(!plan.watches && plan.ticks);
        worker.wait();
        ck_assert(!worker.was_roused());
    }
}

START_TEST(it_takes_over_after_a_long_wait) {
    Watched worker;
    worker.duty.wait_begins();
    worker.duty.plan(1, false, false);
    const Progress::Duty::Plan plan = worker.duty.plan(1, false, false);
    ck_assert(!plan.watches && !plan.ticks);
    worker.alarm.clear();
    worker.duty.wait_ends(0);
    ck_assert(worker.was_roused());
}

START_TEST(it_watches_for_a_while_once_the_program_has_left_a_batch_lying) {
    Watched worker;
    int watching = 0;
    for (int look = 0; look < 10; ++look) {
        worker.wait();
        watching += worker.duty.plan(1, look == 0, false).watches;
    }
    ck_assert_int_eq(watching, 4);
}

START_TEST(batches_that_it_finds_between_waits_do_not_keep_it_watching) {
    Watched worker;
    worker.duty.plan(1, true, false);
    ck_assert(worker.duty.is_relied_on());
    for (int look = 0; look < 10; ++look) {
        worker.wait();
        worker.duty.plan(1e-6, true, false);
    }
    ck_assert(!worker.duty.is_relied_on());
}

// No program polls.
struct Computing : MadeUpJob {
    explicit Computing(const char* provider) : MadeUpJob({.provider = provider}) {
        for (Pe& pe : pes) {
            pe.polls = false;
            scheduler.start(pe, [this, &pe] { pe.network->progress().run(), ++returned; });
        }
        run(1);
    }

    int returned = 0;
};

START_TEST(it_connects_sends_and_serves_long_before_its_timer) {
    for (const char* provider : {"tcp", "verbs", "sockets"}) {
        Computing job(provider);
        job.word(1) = 5;
        job.streams().set_batch_session(true);
        std::uint64_t fetched = 0;
        job.get(1, 0, &fetched, sizeof fetched);
        const Seconds delay = job.run_until([&] { return fetched == 5; });
        ck_assert_msg(delay < tuning::long_sleep / 4, "%s took %g s", provider, delay);
    }
}

START_TEST(it_leaves_a_locked_worker_alone_and_comes_back) {
    Computing job("tcp");
    job.worker(1).mutex.lock();
    job.put_word(1, 0, 5);
    job.run(0.5);
    ck_assert_uint_eq(job.word(1), 0);
    job.worker(1).mutex.unlock();
    ck_assert_double_lt(job.run_until([&] { return job.word(1) == 5; }), tuning::long_sleep / 4);
}

START_TEST(it_sleeps_while_nothing_happens_and_stops_at_once) {
    Computing job("tcp");
    const simulator::Thread& thread = *job.pes[0].threads.at(0);
    const std::uint64_t before = thread.rests;
    job.run(10 * tuning::long_sleep + tuning::tick);
    ck_assert_uint_le(thread.rests - before, 30);
    job.worker();
    job.pes[0].network->progress().stop();
    ck_assert_double_lt(job.run_until([&] { return job.returned == 1; }), tuning::tick);
}

const bool progress_tests = add_tests(
    "progress",
    {it_sleeps_on_the_rails_of_a_program_that_computes, it_stays_out_of_the_way_of_a_program_that_polls,
     it_takes_over_after_a_long_wait, it_watches_for_a_while_once_the_program_has_left_a_batch_lying,
     batches_that_it_finds_between_waits_do_not_keep_it_watching, it_connects_sends_and_serves_long_before_its_timer,
     it_leaves_a_locked_worker_alone_and_comes_back, it_sleeps_while_nothing_happens_and_stops_at_once});

}  // namespace

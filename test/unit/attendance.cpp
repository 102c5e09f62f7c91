// When the progress thread watches a worker, and when it is roused.
#include "network/attendance.hpp"

#include "unit.hpp"

namespace {

using namespace railshmem;

struct Post {
    bool was_roused() const {
        pollfd descriptor{alarm.descriptor(), POLLIN, 0};
        const bool has_rung = sleep_on({&descriptor, 1}, 0);
        alarm.clear();
        return has_rung;
    }
    void wait() {
        attendance.wait_begins();
        attendance.wait_ends(0);
    }

    Alarm alarm;
    Attendance attendance{alarm};
};

START_TEST(it_sleeps_on_the_rails_of_a_program_that_computes) {
    Post post;
    const Attendance::Plan plan = post.attendance.plan(1, false, false);
    ck_assert(plan.watches && !plan.ticks);
    post.attendance.worked(false);
    ck_assert(!post.was_roused());
    post.attendance.worked(true);
    ck_assert(post.was_roused() && post.attendance.plan(1, false, true).ticks);
}

START_TEST(it_stays_out_of_the_way_of_a_program_that_polls) {
    Post post;
    post.wait();
    ck_assert(post.was_roused());
    for (int look = 0; look < 3; ++look) {
        const Attendance::Plan plan = post.attendance.plan(1, false, false);
        ck_assert(!plan.watches && plan.ticks);
        post.wait();
        ck_assert(!post.was_roused());
    }
}

START_TEST(it_takes_over_after_a_long_wait) {
    Post post;
    post.attendance.wait_begins();
    post.attendance.plan(1, false, false);
    const Attendance::Plan plan = post.attendance.plan(1, false, false);
    ck_assert(!plan.watches && !plan.ticks);
    post.alarm.clear();
    post.attendance.wait_ends(0);
    ck_assert(post.was_roused());
}

START_TEST(it_watches_for_a_while_once_the_program_has_left_a_batch_lying) {
    Post post;
    int watching = 0;
    for (int look = 0; look < 10; ++look) {
        post.wait();
        watching += post.attendance.plan(1, look == 0, false).watches;
    }
    ck_assert_int_eq(watching, 4);
}

START_TEST(batches_that_it_finds_between_waits_do_not_keep_it_watching) {
    Post post;
    post.attendance.hand_over();
    for (int look = 0; look < 10; ++look) {
        post.wait();
        post.attendance.plan(1e-6, true, false);
    }
    ck_assert(!post.attendance.is_relied_on());
}

}  // namespace

int main() {
    return run_tests("attendance", {it_sleeps_on_the_rails_of_a_program_that_computes,
                                    it_stays_out_of_the_way_of_a_program_that_polls, it_takes_over_after_a_long_wait,
                                    it_watches_for_a_while_once_the_program_has_left_a_batch_lying,
                                    batches_that_it_finds_between_waits_do_not_keep_it_watching});
}

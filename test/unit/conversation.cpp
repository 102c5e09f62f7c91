// When a call that sends a flag listens for the answer.
#include "network/conversation.hpp"

#include "unit.hpp"

namespace {

using namespace railshmem;

// A program that spins on plain memory, and has `parcels` flags to send before it needs an answer.
struct Program {
    void send_flag() {
        ++calls;
        const bool listens = conversation.is_on() && conversation.should_listen();
        if (!listens && ++unanswered < parcels) return;
        if (listens) {
            conversation.listened(unanswered + 1, calls);
            ++listened;
        } else {
            conversation.flag_found(2e-5, calls);
            ++left_lying;
        }
        unanswered = 0;
    }
    void run(int flags) {
        listened = left_lying = 0;
        for (; flags > 0; --flags) send_flag();
    }

    unsigned parcels = 1;
    Conversation conversation{};
    std::uint64_t calls = 0;
    unsigned unanswered = 0;
    int listened = 0;
    int left_lying = 0;
};

START_TEST(a_ping_pong_seldom_needs_the_progress_thread) {
    Program program;
    program.run(10'000);
    ck_assert_int_lt(program.left_lying, 30);
}

START_TEST(a_program_with_more_to_send_is_not_held_up_at_each_flag) {
    Program program{.parcels = 8};
    program.run(1000);
    program.run(10'000);
    ck_assert_int_lt(program.listened, 6000);
    ck_assert_int_lt(program.left_lying, 30);
}

START_TEST(a_program_that_computes_or_streams_is_left_alone) {
    Conversation conversation;
    for (std::uint64_t flag = 0; flag < 100; ++flag) conversation.flag_found(1e-2, flag);
    for (std::uint64_t flag = 1; flag < 100; ++flag) conversation.flag_found(2e-5, 1000 * flag);
    ck_assert(!conversation.is_on());
}

START_TEST(a_late_flag_among_prompt_ones_does_not_keep_it_from_starting) {
    Conversation conversation;
    for (std::uint64_t flag = 0; flag < 5; ++flag) conversation.flag_found(flag % 2 == 0 ? 2e-5 : 1e-3, flag);
    ck_assert(conversation.is_on());
}

START_TEST(it_ends_when_answers_stop_coming) {
    Program program;
    program.run(5);
    ck_assert(program.conversation.is_on());
    for (int miss = 0; miss < 2; ++miss) program.conversation.listened(0, program.calls);
    ck_assert(!program.conversation.is_on());
}

}  // namespace

int main() {
    return run_tests(
        "conversation",
        {a_ping_pong_seldom_needs_the_progress_thread, a_program_with_more_to_send_is_not_held_up_at_each_flag,
         a_program_that_computes_or_streams_is_left_alone, a_late_flag_among_prompt_ones_does_not_keep_it_from_starting,
         it_ends_when_answers_stop_coming});
}

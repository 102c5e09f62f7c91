// NativeTransfers: stripes, windows, bounce buffers, runs and flushes.
#include <numeric>

#include "made_up_job.hpp"

namespace {

using namespace railshmem;

START_TEST(private_memory_goes_through_a_few_bounce_buffers) {
    MadeUpJob job({.provider = "efa",
                   .variables = {"SHMEM_OFI_STRIPE_SIZE=1k"},
                   .habits = {.needs_local_registration = true},
                   .capacities = {.bounces = 4}});
    std::vector<std::uint64_t> sent(5000);
    std::vector<std::uint64_t> fetched(sent.size());
    std::iota(sent.begin(), sent.end(), 1);
    job.put(1, 0, sent.data(), 8 * sent.size());
    job.quiet();
    ck_assert_uint_eq(job.worker().rails()[0].traffic.operations, 40);
    job.get(1, 0, fetched.data(), 8 * sent.size());
    job.quiet();
    ck_assert(fetched == sent);
}

START_TEST(a_window_limits_one_direction_and_no_small_operation) {
    MadeUpJob job({.variables = {"SHMEM_OFI_BATCH=off"}});
    job.connect();
    std::vector<std::byte> bytes(MadeUpNode::heap_size);
    for (std::size_t sent = 0; sent < tuning::smallest_window; sent += bytes.size())
        ck_assert(job.put(1, 0, bytes.data(), bytes.size()).link);
    const Request& beyond = job.put(1, 0, bytes.data(), bytes.size());
    ck_assert(!beyond.link);

    StreamSet& other = *job.pes[0].network->open_streams(Purpose::shared);
    issue::put(other, 1, heap_at(0), bytes.data(), 1000, Wait::no);
    issue::get(other, 1, bytes.data(), heap_at(0), bytes.size(), Wait::no);
    job.worker().issued();
    ck_assert(other.to(1)->unfinished().first()->link && other.to(1)->unfinished().last()->link);
    job.run_until([&] { return beyond.link; });
}

START_TEST(a_native_atomic_brings_back_the_old_value) {
    MadeUpJob job({.provider = "cxi"});
    job.connect();
    const std::uint64_t messages = job.fabric.messages;
    job.word(1) = 5;
    std::uint64_t old = 0;
    job.add(1, 0, &old);
    job.quiet();
    ck_assert(old == 5 && job.word(1) == 6 && job.fabric.messages == messages);
}

START_TEST(small_puts_share_a_few_requests_and_one_read_proves_them) {
    MadeUpJob job({.provider = "verbs"});
    job.connect();
    for (std::size_t n = 0; n < 28; ++n) job.put_word(1, 8 * n, n);
    ck_assert(job.streams().to(1)->requests() == 3 && job.fabric.read_bytes == 0);
    job.quiet();
    ck_assert(job.word(1, 8UL * 27) == 27 && job.streams().completed[outward] == 28 && job.fabric.read_bytes == 1);
}

const bool native_tests = add_tests(
    "native", {private_memory_goes_through_a_few_bounce_buffers, a_window_limits_one_direction_and_no_small_operation,
               a_native_atomic_brings_back_the_old_value, small_puts_share_a_few_requests_and_one_read_proves_them});

}  // namespace

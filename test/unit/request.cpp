// Request: what it asks of a link, when it lets go of the program's buffer, and what is left of it afterwards.
#include "made_up_job.hpp"

namespace {

using namespace railshmem;

bool has_no_rare_fields(const Request& request) {
    const Request::Rare& rare = request.rare;
    return !rare.whole && !rare.signal && !rare.buffer && !rare.run && rare.time == 0 && rare.stripes == 0 &&
           rare.acknowledged == 0 && rare.failures == 0 && !rare.is_repeat && !rare.is_bounced;
}

START_TEST(a_batch_loads_the_direction_that_carries_more) {
    std::array<std::byte, 100> local{};
    Request batch{};
    batch.writer.start(batch.message.payload);
    batch.writer.put(0, heap_at(0), local.data(), 24);
    ck_assert(batch.load().direction == outward && batch.load().size == 32);
    batch.writer.get(0, local.data(), heap_at(0), 100);
    ck_assert(batch.load().direction == inward && batch.load().size == 100);
}

START_TEST(blocks_skip_as_they_would_step) {
    std::array<std::byte, 100> buffer{};
    Blocks blocks{4, 10, -8, 24};
    std::byte* local = &buffer[96];
    Location remote = heap_at(16);
    blocks.step(local, remote);
    blocks.skip_to(3, local, remote);
    ck_assert(blocks.count == 3 && local == &buffer[96 - 7 * 8] && remote.offset() == 16 + 7 * 24);
}

START_TEST(a_request_knows_its_link_only_while_it_is_in_flight) {
    MadeUpJob job;
    const std::uint64_t value = 7;
    const Request& batch = job.put(1, 0, &value, sizeof value);
    ck_assert(!batch.link && batch.number == 0);
    job.run_until([&] { return batch.kind.state == Request::State::sent; });
    ck_assert(batch.link == &job.link(0, 1) && batch.link->batches == 1 && batch.number == 1);
    job.quiet();
    ck_assert(!batch.link && batch.ticket == 0 && !job.link(0, 1).has_work() && job.word(1) == 7);
}

START_TEST(a_ticket_stays_done_when_its_request_is_used_again) {
    MadeUpJob job;
    job.word(1) = 5;
    std::uint64_t fetched = 0;
    const Ticket first = job.get(1, 0, &fetched, sizeof fetched);
    job.run_until([&] { return first.is_done(); });
    ck_assert_uint_eq(fetched, 5);
    const Ticket second = job.get(1, 0, &fetched, sizeof fetched);
    ck_assert(second.request == first.request && first.is_done() && !second.is_done());
}

START_TEST(on_a_nic_a_put_lets_go_of_its_source_with_its_last_stripe) {
    MadeUpJob job({.rails = 2, .provider = "verbs", .variables = {"SHMEM_OFI_STRIPE_SIZE=16k"}});
    job.connect();
    const std::vector source(64 << 10, std::byte{1});
    const Request& put = job.put(1, 0, source.data(), source.size());
    job.run_until([&] { return put.has_let_go(); });
    ck_assert_msg(put.ticket != 0, "it is finished before a flush has proved it");
    job.quiet();
    ck_assert_mem_eq(&job.word(1), source.data(), source.size());

    job.block(1);
    const Request& held = job.put(1, 0, source.data(), source.size());
    job.run_until([&] { return held.rare.acknowledged > 0; });
    ck_assert(held.kind.state == Request::State::sent && !held.has_let_go());
}

START_TEST(requests_that_met_a_failure_go_back_clean) {
    MadeUpJob job({.rails = 2, .variables = {"SHMEM_OFI_STRIPE_SIZE=16k"}});
    job.connect();
    job.block(1);
    std::vector bytes(32 << 10, std::byte{1});
    for (int round = 0; round < 4; ++round) {
        job.put(1, 0, bytes.data(), bytes.size());
        job.add(1, 32 << 10);
        job.fence();
    }
    job.quiet();
    ck_assert(job.worker().requests.available() == job.worker().requests.size() && job.word(1, 32 << 10) == 4);
    for (const auto pool : {job.worker().requests.touched(), job.worker().native.stripes()}) {
        ck_assert(!pool.empty());
        for (const Request& request : pool) ck_assert(has_no_rare_fields(request) && !request.link);
    }
}

const bool request_tests = add_tests(
    "request", {a_batch_loads_the_direction_that_carries_more, blocks_skip_as_they_would_step,
                a_request_knows_its_link_only_while_it_is_in_flight, a_ticket_stays_done_when_its_request_is_used_again,
                on_a_nic_a_put_lets_go_of_its_source_with_its_last_stripe, requests_that_met_a_failure_go_back_clean});

}  // namespace

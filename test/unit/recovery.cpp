// Recovery: after a cut, what has landed is not sent again, and the rest is.
#include "made_up_job.hpp"

namespace {

using namespace railshmem;

// PE 0 writes on its first rail, natively.
struct Cutting : MadeUpJob {
    explicit Cutting(std::size_t rails = 2, const char* provider = "tcp")
        : MadeUpJob({3, rails, provider, {"SHMEM_OFI_BATCH=off", "SHMEM_OFI_TX_POLICY=single"}}) {
        connect();
    }

    void cut() { worker().recovery.cut(link(0, 1), Recovery::Cause::silent, worker().rails(), now()); }
    // From now on nothing passes on the connections that the first rail has.
    void drop_connections() {
        block(0);
        fabric.blocks = [blocked = fabric.blocks, since = now()](const simulator::Crossing& crossing) {
            return blocked(crossing) && crossing.opened < since;
        };
    }
};

START_TEST(a_write_has_landed_if_the_count_reaches_its_number) {
    Request request{};
    request.kind = {Form::write, Request::State::failed, false, outward, 1};
    request.number = 5;
    ck_assert(!Recovery::has_landed(request, 4) && Recovery::has_landed(request, 5));
    request.rare.writes_device = true;
    ck_assert_msg(!Recovery::has_landed(request, 5) && request.rare.is_read_back, "a GPU's is still to be read back");
    request = {};
    request.kind.form = Form::read;
    ck_assert(!Recovery::has_landed(request, 5));
}

// With one rail the count comes with the next connection, and with two in answer to a notice.
START_TEST(only_the_writes_that_had_not_landed_are_sent_again) {
    for (const char* provider : {"tcp", "verbs"})
        for (const std::size_t rails : {1, 2})
            for (const std::size_t size : {8, 10'000}) {
                Cutting job(rails, provider);
                const std::vector<std::uint64_t> ones(size / 8, 1);
                job.put(1, 0, ones.data(), size);
                job.pes[0].polls = false;
                job.run_until([&] { return job.link(1, 0).connection.writes_landed == 1; });
                job.word(1) = 0;
                rails == 1 ? job.drop_connections() : job.block(0);
                job.put(1, 16 << 10, ones.data(), size);
                job.cut();
                job.pes[0].polls = true;
                job.quiet();
                job.mend();
                job.run(5);
                ck_assert_msg(job.word(1) == 0 && job.word(1, 16 << 10) == 1, "%s, %zu rails, %zu bytes", provider,
                              rails, size);
            }
}

START_TEST(a_write_in_doubt_waits_for_its_target_to_close) {
    Cutting job;
    job.pes[1].polls = false;
    const std::vector<std::byte> bytes(10'000);
    const Request& write = job.put(1, 0, bytes.data(), bytes.size());
    job.cut();
    job.run(0.1);
    ck_assert(write.kind.state == Request::State::failed && job.worker().recovery.has_any());
    job.pes[1].polls = true;
    job.quiet();
    ck_assert(job.link(1, 0).connection.writes_landed == 1 && !job.worker().recovery.has_any());
}

START_TEST(a_get_and_an_atomic_come_through_a_cut_once) {
    Cutting job;
    job.word(1, 8) = 4;
    std::uint64_t old = 9;
    std::uint64_t fetched = 0;
    job.add(1, 0, &old);
    job.pes[0].polls = false;
    job.drop_connections();
    job.run_until([&] { return job.word(1) == 1; });
    job.get(1, 8, &fetched, sizeof fetched);
    job.cut();
    job.pes[0].polls = true;
    job.quiet();
    ck_assert(old == 0 && fetched == 4 && job.word(1) == 1 && job.worker(1).receiver.received() == 2);
}

START_TEST(a_cut_spares_the_other_connections_of_its_rail) {
    Cutting job;
    job.put_word(2, 0, 1);
    const std::uint32_t serial = job.link(0, 2).serial;
    job.cut();
    job.quiet();
    job.run(0.1);
    ck_assert(job.link(1, 0).state == Link::State::closed && job.fabric.open_endpoints() == 6);
    ck_assert(job.link(0, 2).is_open() && job.link(0, 2).serial == serial && job.word(2) == 1);
}

START_TEST(a_notice_cuts_only_the_present_connection_to_its_sender) {
    Cutting job;
    const Link& named = job.link(0, 1);
    const auto hear = [&](int from, std::uint32_t serial) {
        Worker& worker = job.worker();
        return worker.recovery.hear_cut(job.link(0, from, 1),
                                        {0, named.connection.id, named.connection.remote_id, serial, false},
                                        worker.transport, now());
    };
    ck_assert(!hear(2, named.serial) && !hear(1, named.serial - 1) && named.is_open());
    ck_assert(hear(1, named.serial) == &named && named.state == Link::State::closing);
}

START_TEST(on_a_nic_the_close_comes_some_time_after_the_shutdown) {
    Cutting job(1, "verbs");
    job.cut();
    Recovery& recovery = job.worker().recovery;
    ck_assert(!recovery.take_due(now()) && recovery.take_due(now() + tuning::nic_linger) == &job.link(0, 1));
}

const bool recovery_tests =
    add_tests("recovery",
              {a_write_has_landed_if_the_count_reaches_its_number, only_the_writes_that_had_not_landed_are_sent_again,
               a_write_in_doubt_waits_for_its_target_to_close, a_get_and_an_atomic_come_through_a_cut_once,
               a_cut_spares_the_other_connections_of_its_rail, a_notice_cuts_only_the_present_connection_to_its_sender,
               on_a_nic_the_close_comes_some_time_after_the_shutdown});

}  // namespace

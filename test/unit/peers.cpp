// The tables of peers.
#include "network/link/peers.hpp"

#include <malloc.h>

#include <numeric>

#include "made_up_cards.hpp"
#include "network/stream/operation.hpp"
#include "unit.hpp"

namespace {

using namespace railshmem;

// Hosts with four rails each.
struct Cluster : Directory {
    [[nodiscard]] Card card(int pe) const override {
        ++reads;
        Card card{concat("host", pe / pes_per_host),
                  "tcp",
                  1000U + pe,
                  0,
                  false,
                  rails_on({0, 1, 2, 3}, pe < pes_per_host ? 1 : 2)};
        for (RailCard& rail : card.rails) rail.endpoint = concat(pe);
        return card;
    }
    [[nodiscard]] RailSet bad_rails(int /*pe*/) const override { return 0; }

    Peers peers(int pes) {
        const auto insert = [this](std::size_t rail, const std::string& endpoint) {
            ++inserts;
            return 4 * std::stoul(endpoint) + rail;
        };
        known.pes = pes;
        return {known, false, insert};
    }

    int pes_per_host = 1;
    mutable int reads = 0;
    int inserts = 0;
    Job known{0, 0, *this, Cluster::card(0)};
};

std::size_t allocated() {
    const auto usage = mallinfo2();
    return usage.uordblks + usage.hblkhd;
}

START_TEST(a_card_is_read_once_and_only_when_needed) {
    Cluster job;
    Peers peers = job.peers(1000);
    job.reads = 0;
    ck_assert_int_eq(peers.target(7).token, 1007);
    ck_assert_int_eq(peers.target(7).path_count, 4);
    ck_assert_int_eq(job.reads, 1);
    ck_assert_int_eq(job.inserts, 4);
}

START_TEST(a_link_that_only_answers_is_no_path) {
    Cluster job;
    Peers peers = job.peers(2);
    ck_assert_int_eq(peers.link(1, 0, {2, 3}).address, 4 + 2);
    const Peer& peer = peers.target(1);
    ck_assert_int_eq(peer.links.size(), 5);
    for (const Link* path : peer.paths()) ck_assert_int_eq(path->rails.local, path->rails.remote);
}

START_TEST(an_address_on_two_hosts_is_noticed) {
    Card ours{.host = "a", .provider = "", .rails = rails_on({0, 1}, 1)};
    Card theirs{.host = "b", .provider = "", .rails = rails_on({1, 2}, 1)};
    ck_assert_int_eq(duplicate_addresses(ours, theirs), 0b10);
    theirs.host = "a";
    ck_assert_int_eq(duplicate_addresses(ours, theirs), 0);
}

START_TEST(a_spare_worker_is_answered_at_the_endpoint_that_it_named) {
    Cluster job;
    Peers peers = job.peers(2);
    ck_assert_int_eq(peers.link(1, 5, {2, 2}, "77").address, 4 * 77 + 2);
    ck_assert_int_eq(peers.link(1, 5, {2, 2}).address, 4 * 77 + 2);
    ck_assert_int_eq(peers.link(1, 0, {2, 2}).address, 4 + 2);
}

START_TEST(a_large_host_is_several_islands_and_gateways_change_ever_less_often) {
    Cluster job;
    std::vector<int> host(100);
    std::iota(host.begin(), host.end(), 1);
    Islands& islands = job.known.islands = Islands(101, 5);
    islands.add(host);
    ck_assert(islands.seat_of(0).island == 0 && islands.seat_of(64).island == 1 && islands.seat_of(66).index == 1);
    Peers peers = job.peers(101);
    const Hop hop{islands.seat_of(100).island, true};
    ck_assert_int_eq(peers.target(hop).pe, 70);
    int changes = 0;
    for (int tenth = 100; tenth < 200; ++tenth) changes += peers.change_gateway(hop.number, tenth / 10.0);
    ck_assert_int_eq(changes, 5);
    ck_assert_int_eq(peers.target(hop).pe, 75);
}

START_TEST(a_way_holds_the_links_to_one_nic_of_one_host_whenever_they_are_made) {
    Cluster job;
    job.pes_per_host = 3;
    Peers peers = job.peers(9);
    for (const int pe : {3, 4, 6}) peers.target(pe);
    Way& way = peers.way_of(peers.link(3, 0, {1, 1}));
    way.lose(Way::State::down, 1, 1);
    ck_assert_int_eq(way.links.size(), 2);
    ck_assert(peers.link(4, 0, {1, 1}).is_down() && !peers.link(4, 0, {1, 2}).is_down());
    ck_assert(!peers.link(6, 0, {1, 1}).is_down());
    ck_assert_int_eq(peers.target(5).path_count, 3);
}

START_TEST(a_way_that_flaps_is_tried_less_and_less_often) {
    Way way;
    Seconds time = 1;
    for (const Seconds pause : {1, 2, 4, 8, 16, 32, 64, 64}) {
        way.lose(Way::State::down, time, 1);
        ck_assert(way.retry_at == time + pause);
        way.changed = way.retry_at;
        time = way.retry_at + 5;
    }
    way.lose(Way::State::down, time + 60, 1);
    ck_assert(way.retry_at == time + 61);
}

START_TEST(a_hundred_thousand_peers_take_under_64_mib) {
    constexpr int pes = 100'000;
    Cluster job;
    const std::size_t before = allocated();
    Peers peers = job.peers(pes);
    const Islands islands(pes);
    const std::array<Channel, 3> channels{{{islands, 0, false}, {islands, 0, false}, {islands, 0, true}}};
    for (int pe = 1; pe < pes; ++pe) ck_assert_int_eq(peers.target(pe).links.at(3)->address, 4 * pe + 3);
    ck_assert_uint_lt(allocated() - before, 64 << 20);
}

}  // namespace

int main() {
    return run_tests("peers",
                     {a_card_is_read_once_and_only_when_needed, a_link_that_only_answers_is_no_path,
                      an_address_on_two_hosts_is_noticed, a_spare_worker_is_answered_at_the_endpoint_that_it_named,
                      a_large_host_is_several_islands_and_gateways_change_ever_less_often,
                      a_way_holds_the_links_to_one_nic_of_one_host_whenever_they_are_made,
                      a_way_that_flaps_is_tried_less_and_less_often, a_hundred_thousand_peers_take_under_64_mib});
}

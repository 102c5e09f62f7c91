// The tables of peers.
#include "network/link/peers.hpp"

#include <malloc.h>

#include <numeric>

#include "made_up_rails.hpp"
#include "unit.hpp"

namespace {

using namespace railshmem;

// Hosts with four rails each.
struct Cluster : Directory {
    [[nodiscard]] PeerInfo info(int pe) const override {
        ++reads;
        PeerInfo info{concat("host", pe), "tcp", 1000U + pe, 0, false, rails_on({0, 1, 2, 3}, pe == 0 ? 1 : 2)};
        for (RailInfo& rail : info.rails) rail.keys.resize(2);
        return info;
    }
    [[nodiscard]] RailSet bad_rails(int /*pe*/) const override { return 0; }

    Peers peers(int pes) {
        known.pes = pes;
        return Peers(known);
    }

    mutable int reads = 0;
    Job known{0, 0, *this, Cluster::info(0)};
};

std::size_t allocated() {
    const auto usage = mallinfo2();
    return usage.uordblks + usage.hblkhd;
}

START_TEST(what_a_peer_has_published_is_read_once_and_only_when_needed) {
    Cluster job;
    Peers peers = job.peers(1000);
    job.reads = 0;
    ck_assert_int_eq(peers.target(7)->token, 1007);
    ck_assert_int_eq(peers.target(7)->usable_count, 4);
    ck_assert_int_eq(job.reads, 1);
}

START_TEST(a_link_that_only_answers_is_not_usable) {
    Cluster job;
    Peers peers = job.peers(2);
    const Link& answering = peers.link(1, 0, {2, 3}, 1001);
    const Peer& peer = *peers.target(1);
    ck_assert(peer.links.size() == 5 && peers.find(answering.connection.id) == &answering && !peers.find(5));
    for (const Link* link : peer.usable()) ck_assert_int_eq(link->rails.local, link->rails.remote);
}

START_TEST(a_spare_worker_is_a_peer_of_its_own) {
    Cluster job;
    Peers peers = job.peers(2);
    const Link& spare = peers.link(1, 5, {2, 2}, 1001);
    ck_assert(&peers.link(1, 5, {2, 2}, 1001) == &spare && spare.peer != peers.target(1) && spare.peer->worker == 5);
}

START_TEST(when_no_assigned_link_is_up_the_healthiest_serves) {
    Cluster job;
    Peers peers = job.peers(2);
    Peer& peer = *peers.target(1);
    for (Link* link : peer.links) link->health = link->rails.local == 2 ? Link::Health::slow : Link::Health::down;
    peers.arrange(peer);
    ck_assert(peer.usable_count == 1 && peer.next == peer.links[0] && peer.next->rails.local == 2);
}

START_TEST(an_address_on_two_hosts_is_noticed) {
    PeerInfo ours{.host = "a", .provider = "", .rails = rails_on({0, 1}, 1)};
    PeerInfo theirs{.host = "b", .provider = "", .rails = rails_on({1, 2}, 1)};
    ck_assert_int_eq(duplicate_addresses(ours, theirs), 0b10);
    theirs.host = "a";
    ck_assert_int_eq(duplicate_addresses(ours, theirs), 0);
}

START_TEST(a_large_host_is_several_nodes_whose_members_take_turns_as_gateway) {
    std::vector<int> host(100);
    std::iota(host.begin(), host.end(), 1);
    Nodes nodes(101, 5);
    nodes.add(host);
    ck_assert(nodes.place_of(0).node == 0 && nodes.place_of(64).node == 1 && nodes.place_of(66).index == 1);
    const std::uint32_t node = nodes.place_of(100).node;
    ck_assert(nodes.gateway(node, 0) == 70 && nodes.gateway(node, 1) == 71 && nodes.gateway(node, 31) == 65);
}

START_TEST(a_peer_with_four_links_takes_under_1500_bytes) {
    constexpr int pes = 100'000;
    Cluster job;
    const std::size_t before = allocated();
    Peers peers = job.peers(pes);
    for (int pe = 1; pe < pes; ++pe) ck_assert_int_eq(peers.target(pe)->links.size(), 4);
    ck_assert_uint_lt((allocated() - before) / pes, 1500);
}

}  // namespace

int main() {
    return run_tests(
        "peers", {what_a_peer_has_published_is_read_once_and_only_when_needed, a_link_that_only_answers_is_not_usable,
                  a_spare_worker_is_a_peer_of_its_own, when_no_assigned_link_is_up_the_healthiest_serves,
                  an_address_on_two_hosts_is_noticed, a_large_host_is_several_nodes_whose_members_take_turns_as_gateway,
                  a_peer_with_four_links_takes_under_1500_bytes});
}

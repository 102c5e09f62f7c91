// The tables of peers.
#include "network/peers.hpp"

#include <malloc.h>

#include "made_up_cards.hpp"
#include "network/operation.hpp"
#include "unit.hpp"

namespace {

using namespace railshmem;

// Every PE is on a host of its own, with four rails.
struct Job : Directory {
    [[nodiscard]] Card card(int pe) const override {
        ++reads;
        Card card{concat("host", pe), "tcp", 1000U + pe, 0, false, rails_on({0, 1, 2, 3}, pe == 0 ? 1 : 2)};
        for (RailCard& rail : card.rails) rail.endpoint = concat(pe);
        return card;
    }
    [[nodiscard]] RailSet bad_rails(int /*pe*/) const override { return 0; }

    Peers peers(int pes) {
        const auto insert = [this](std::size_t rail, const std::string& endpoint) {
            ++inserts;
            return 4 * std::stoul(endpoint) + rail;
        };
        return {0, pes, mine, *this, insert, false};
    }

    mutable int reads = 0;
    int inserts = 0;
    Card mine = Job::card(0);
};

std::size_t allocated() {
    const auto usage = mallinfo2();
    return usage.uordblks + usage.hblkhd;
}

START_TEST(a_card_is_read_once_and_only_when_needed) {
    Job job;
    Peers peers = job.peers(1000);
    job.reads = 0;
    ck_assert_int_eq(peers.target(7).token, 1007);
    ck_assert_int_eq(peers.target(7).paths, 4);
    ck_assert_int_eq(job.reads, 1);
    ck_assert_int_eq(job.inserts, 4);
}

START_TEST(a_link_that_only_answers_is_no_path) {
    Job job;
    Peers peers = job.peers(2);
    ck_assert_int_eq(peers.link(1, {2, 3}).second.address, 4 + 2);
    const Peer& peer = peers.target(1);
    ck_assert_int_eq(peer.links.size(), 5);
    for (std::size_t path = 0; path < peer.paths; ++path)
        ck_assert_int_eq(peer.links[path].rails.local, peer.links[path].rails.remote);
}

START_TEST(an_address_on_two_hosts_is_noticed) {
    Card ours{.host = "a", .provider = "", .rails = rails_on({0, 1}, 1)};
    Card theirs{.host = "b", .provider = "", .rails = rails_on({1, 2}, 1)};
    ck_assert_int_eq(duplicate_addresses(ours, theirs), 0b10);
    theirs.host = "a";
    ck_assert_int_eq(duplicate_addresses(ours, theirs), 0);
}

START_TEST(a_hundred_thousand_peers_take_under_64_mib) {
    constexpr int pes = 100'000;
    Job job;
    const std::size_t before = allocated();
    Peers peers = job.peers(pes);
    const std::array<Channel, 3> channels{{{pes, false}, {pes, false}, {pes, true}}};
    for (int pe = 1; pe < pes; ++pe) ck_assert_int_eq(peers.target(pe).links.at(3).address, 4 * pe + 3);
    ck_assert_uint_lt(allocated() - before, 64 << 20);
}

}  // namespace

int main() {
    return run_tests("peers", {a_card_is_read_once_and_only_when_needed, a_link_that_only_answers_is_no_path,
                               an_address_on_two_hosts_is_noticed, a_hundred_thousand_peers_take_under_64_mib});
}

// Which rail talks to which.
#include "network/link/pairing.hpp"

#include "made_up_rails.hpp"
#include "unit.hpp"

namespace {

using namespace railshmem;

// "0-1 1-0": our rail 0 with their rail 1, and our rail 1 with their rail 0.
void expect(const std::vector<RailPair>& pairs, const char* wanted) {
    std::string text;
    for (const RailPair pair : pairs) text += concat(text.empty() ? "" : " ", +pair.local, '-', +pair.remote);
    ck_assert_str_eq(text.c_str(), wanted);
}

START_TEST(subnets_pair_in_any_order) {
    expect(pair_rails({rails_on({0, 1, 2}, 1)}, {rails_on({2, 0, 1}, 2)}, 5), "0-1 1-2 2-0");
}

START_TEST(a_rail_with_no_partner_is_left_out) {
    expect(pair_rails({rails_on({0, 1, 2}, 1)}, {rails_on({1, 2}, 2)}, 0), "1-0 2-1");
    expect(pair_rails({rails_on({1}, 1)}, {rails_on({0, 1, 2}, 2)}, 0), "0-1");
}

START_TEST(routed_networks_and_those_without_ip_pair_by_position) {
    expect(pair_rails({rails_on({0, 1}, 1)}, {rails_on({2, 3}, 2)}, 0), "0-0 1-1");
    expect(pair_rails({rails_on({-1, -1}, 1)}, {rails_on({-1, -1}, 2)}, 7), "0-0 1-1");
}

START_TEST(senders_load_the_receivers_rails_evenly) {
    std::array<int, 4> senders{};
    for (unsigned rank = 0; rank < 12; ++rank)
        for (const RailPair pair : pair_rails({rails_on({-1, -1, -1}, 1)}, {rails_on({-1, -1, -1, -1}, 2)}, rank))
            ++senders.at(pair.remote);
    for (const int count : senders) ck_assert_int_eq(count, 9);
}

START_TEST(assigned_rails_come_first_and_others_serve_if_they_must) {
    auto ours = rails_on({0, 1}, 1);
    auto theirs = rails_on({0, 1}, 2);
    ours[1].transmits = theirs[0].transmits = false;
    expect(pair_rails({ours}, {theirs}, 0), "0-0");
    expect(pair_rails({ours}, {rails_on({1}, 2)}, 0), "1-0");
    expect(pair_every_rail({ours}, {theirs}), "0-0 1-1");
}

START_TEST(bad_rails_are_avoided_on_both_sides) {
    const auto ours = rails_on({0, 1, 2}, 1);
    const auto theirs = rails_on({0, 1, 2}, 2);
    expect(pair_rails({ours, 0b001}, {theirs, 0b100}, 0), "1-1");
    expect(pair_rails({ours}, {theirs, 0b111}, 0), "");
}

// Their rail on subnet n + 10 is reached through ours on subnet n.
bool is_routed(const RailInfo& from, const IpAddress& to) { return from.address.bytes[2] + 10 == to.bytes[2]; }

START_TEST(routed_rails_pair_by_their_routes_beside_a_shared_subnet) {
    const auto ours = rails_on({200, 0, 1}, 1);
    const auto theirs = rails_on({11, 10, 200}, 2);
    expect(pair_rails({ours, 0, is_routed}, {theirs}, 3), "0-2 1-1 2-0");
    expect(pair_rails({ours, 0, is_routed}, {theirs, 0b001}, 3), "0-2 1-1");
    expect(pair_rails({ours, 0, [](auto&, auto&) { return true; }}, {theirs}, 3), "0-2 1-0 2-1");
    ck_assert((pair_with_home_rail({ours, 0, is_routed}, {theirs}, 0) == RailPair{2, 0}));
}

START_TEST(named_fabrics_pair_by_name_or_not_at_all) {
    auto ours = rails_on({-1, -1}, 1);
    auto theirs = ours;
    ours[0].fabric = theirs[1].fabric = "RoCE-10.0.0.0/24";
    ours[1].fabric = theirs[0].fabric = "RoCE-10.0.1.0/24";
    expect(pair_rails({ours}, {theirs}, 0), "0-1 1-0");
    expect(pair_rails({ours, 0b01}, {theirs, 0b01}, 0), "");
}

START_TEST(all_senders_find_the_same_home_rail) {
    const auto theirs = rails_on({0, 1, 2}, 2);
    for (unsigned rank = 0; rank < 4; ++rank)
        ck_assert((pair_with_home_rail({rails_on({2, 1}, 1)}, {theirs, 0b001}, rank) == RailPair{1, 1}));
    ck_assert(!pair_with_home_rail({rails_on({2}, 1)}, {theirs}, 0));
}

}  // namespace

int main() {
    return run_tests(
        "pairing", {subnets_pair_in_any_order, a_rail_with_no_partner_is_left_out,
                    routed_networks_and_those_without_ip_pair_by_position, senders_load_the_receivers_rails_evenly,
                    assigned_rails_come_first_and_others_serve_if_they_must, bad_rails_are_avoided_on_both_sides,
                    routed_rails_pair_by_their_routes_beside_a_shared_subnet, named_fabrics_pair_by_name_or_not_at_all,
                    all_senders_find_the_same_home_rail});
}

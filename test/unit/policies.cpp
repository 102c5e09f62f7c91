// The policies, windows and striping, on simulated links.
#include <map>
#include <numeric>

#include "network/link/balancer.hpp"
#include "network/native/striping.hpp"
#include "unit.hpp"

namespace {

using namespace railshmem;

constexpr std::size_t stripe = 128 << 10;

struct Links : Peer {
    explicit Links(std::size_t count) : own(count) {
        for (Link& link : own) {
            link.peer = this;
            link.rails.local = usable_count++;
            links.push_back(&link);
        }
    }
    Links(const Links&) = delete;

    std::vector<Link> own;
};

std::size_t deal(Balancer& balancer, const Links& peer, Load load, Seconds time = 0) {
    Link& link = load.is_small() && peer.next ? *peer.next : balancer.choose(peer, load, time);
    balancer.chosen(link, load, time);
    return link.rails.local;
}

// Links that carry one stripe after another, each at its own number of bytes a second.
struct Simulation {
    // Sends as the windows allow, waits for all of it, and returns the bytes a second.
    double transfer(std::size_t stripes) {
        const Seconds start = time;
        const Load load{stripe, outward};
        std::vector<Seconds> free_at(rates.size());
        std::multimap<Seconds, std::tuple<Link*, Seconds, std::size_t>> arrivals;
        for (std::size_t left = stripes; left > 0 || !arrivals.empty();) {
            if (Link& link = balancer.choose(peer, load, time);
                left > 0 && link.flow(outward).window.has_room(stripe)) {
                const std::size_t rail = link.rails.local;
                balancer.chosen(link, load, time);
                free_at[rail] = std::max(free_at[rail], time) + stripe / rates[rail];
                link.sent(load, time);
                arrivals.emplace(free_at[rail] + round_trip,
                                 std::tuple(&link, time, link.flow(outward).window.sent(stripe)));
                --left;
                continue;
            }
            const auto arrival = arrivals.extract(arrivals.begin());
            const auto [link, sent, ahead] = arrival.mapped();
            link->delivered(load, sent, time = arrival.key());
            link->flow(outward).window.delivered(stripe, ahead, time - sent);
        }
        return static_cast<double>(stripes * stripe) / (time - start);
    }

    // The share of what the rails could carry together that a transfer gets, after some to learn from.
    double efficiency() {
        for (int i = 0; i < 10; ++i) transfer(128);
        return transfer(128) / std::accumulate(rates.begin(), rates.end(), 0.0);
    }

    Policy policy;
    std::vector<double> rates;
    Seconds round_trip = 0;
    Balancer balancer{policy, 0, 1};
    Links peer{rates.size()};
    Seconds time = 1;
};

START_TEST(single_keeps_to_one_link) {
    Balancer balancer(Policy::single, 3, 1);
    const Links links(4);
    for (int i = 0; i < 10; ++i) ck_assert_int_eq(deal(balancer, links, {stripe}), 0);
}

START_TEST(round_robin_starts_at_the_local_rank) {
    for (unsigned rank = 0; rank < 6; ++rank) {
        Balancer balancer(Policy::round_robin, rank, 1);
        const Links links(4);
        for (unsigned turn = 0; turn < 9; ++turn) ck_assert_int_eq(deal(balancer, links, {8}), (rank + turn) % 4);
    }
}

START_TEST(round_robin_is_even_whatever_the_pattern_of_sizes_and_targets) {
    Balancer balancer(Policy::round_robin, 0, 1);
    const std::array<Links, 2> peers{Links(2), Links(2)};
    std::array<std::array<long, 2>, 2> bytes{};
    for (std::size_t i = 0; i < 4000; ++i) {
        const std::size_t size = i / 2 % 2 ? 8 : stripe;
        bytes[i % 2][deal(balancer, peers[i % 2], {size})] += static_cast<long>(size);
    }
    for (const auto [first, second] : bytes) ck_assert_int_le(std::abs(first - second), stripe);
}

START_TEST(random_is_even_and_follows_its_seed) {
    for (std::size_t count = 2; count <= 7; ++count) {
        Balancer one(Policy::random, 0, 1);
        Balancer other(Policy::random, 0, 2);
        const Links links(count);
        std::vector<int> picks(count);
        int differences = 0;
        for (std::size_t i = 0; i < 10'000 * count; ++i) {
            const std::size_t rail = deal(one, links, {8});
            ++picks.at(rail);
            differences += rail != deal(other, links, {8});
        }
        for (const int picked : picks) ck_assert_int_le(std::abs(picked - 10'000), 400);
        ck_assert_int_gt(differences, 5000);
    }
}

START_TEST(adaptive_fills_uneven_rails_where_round_robin_cannot) {
    const std::vector rates{250e6, 125e6, 62.5e6, 62.5e6};
    ck_assert_double_le((Simulation{Policy::round_robin, rates}.efficiency()), 0.51);
    ck_assert_double_ge((Simulation{Policy::adaptive, rates}.efficiency()), 0.95);
}

START_TEST(adaptive_follows_a_rail_that_slows_down_and_recovers) {
    Simulation rails{Policy::adaptive, {125e6, 125e6}};
    for (const double rate : {125e6, 10e6, 500e6, 1e6, 125e6}) {
        rails.rates[1] = rate;
        rails.time += 5;
        ck_assert_double_ge(rails.efficiency(), 0.9);
    }
}

START_TEST(adaptive_sends_lone_small_operations_on_the_quickest_rail) {
    Balancer balancer(Policy::adaptive, 0, 1);
    const Links links(3);
    Seconds time = 1;
    for (const std::size_t quickest : {2U, 0U}) {
        int hits = 0;
        for (int i = 0; i < 20'000; ++i) {
            const std::size_t rail = deal(balancer, links, {8}, time);
            const Seconds trip = rail == quickest ? 20e-6 : 200e-6;
            links.links[rail]->sent({8}, time);
            links.links[rail]->delivered({8}, time, time + trip);
            time += trip;
            hits += i >= 10'000 && rail == quickest;
        }
        ck_assert_int_gt(hits, 9900);
    }
}

START_TEST(a_few_small_operations_keep_to_one_link) {
    Balancer balancer(Policy::adaptive, 2, 1);
    const Links links(4);
    for (int second = 1; second < 30; ++second) ck_assert_int_eq(deal(balancer, links, {8}, second), 2);
}

START_TEST(a_window_grows_to_fill_a_long_link_and_shrinks_with_its_rate) {
    Simulation link{Policy::single, {12.5e9}, 1e-3};
    const Window& window = link.peer.own[0].flow(outward).window;
    ck_assert_double_ge(link.transfer(20'000), 0.95 * 12.5e9);
    ck_assert_uint_lt(window.size(), 3 * 12'500'000);
    link.rates[0] = 1e8;
    ck_assert_double_ge(link.transfer(2000), 0.95 * 1e8);
    ck_assert_uint_lt(window.size(), 2 * tuning::smallest_window);
    ck_assert_uint_eq(link.peer.own[0].flow(inward).window.size(), tuning::smallest_window);
}

START_TEST(stripes_cover_a_transfer_with_no_sliver) {
    for (const std::size_t limit : {1024UL, 1000UL, stripe})
        for (const std::size_t total : {1UL, limit, limit + 1, 2 * limit - 1, 2 * limit, 7 * limit + 3, 5UL << 30}) {
            std::size_t count = 0;
            std::size_t least = total;
            std::size_t most = 0;
            for (std::size_t left = total, size = 0; left > 0; left -= size, ++count) {
                size = next_stripe(left, limit);
                least = std::min(least, size);
                most = std::max(most, size);
            }
            ck_assert_uint_eq(count, (total + limit - 1) / limit);
            ck_assert_uint_le(most, limit);
            ck_assert_uint_ge(least, std::min(total, limit / 2 - 64));
        }
}

START_TEST(no_stripe_exceeds_what_the_provider_takes) {
    ck_assert_uint_eq(stripe_limit(usual_stripe(stripe, 4, true), 4 << 20, SIZE_MAX), stripe);
    ck_assert_uint_gt(stripe_limit(usual_stripe(stripe, 1, false), 4 << 20, SIZE_MAX), stripe);
    ck_assert_uint_eq(stripe_limit(usual_stripe(stripe, 1, true), 4 << 20, 8192), 8192);
}

START_TEST(a_stripe_grows_only_with_a_window_of_many) {
    ck_assert_uint_eq(stripe_limit(stripe, 32 * stripe, SIZE_MAX), stripe);
    ck_assert_uint_eq(stripe_limit(stripe, 256 * stripe, SIZE_MAX), 4 * stripe);
}

}  // namespace

int main() {
    return run_tests(
        "policies",
        {single_keeps_to_one_link, round_robin_starts_at_the_local_rank,
         round_robin_is_even_whatever_the_pattern_of_sizes_and_targets, random_is_even_and_follows_its_seed,
         adaptive_fills_uneven_rails_where_round_robin_cannot, adaptive_follows_a_rail_that_slows_down_and_recovers,
         adaptive_sends_lone_small_operations_on_the_quickest_rail, a_few_small_operations_keep_to_one_link,
         a_window_grows_to_fill_a_long_link_and_shrinks_with_its_rate, stripes_cover_a_transfer_with_no_sliver,
         no_stripe_exceeds_what_the_provider_takes, a_stripe_grows_only_with_a_window_of_many});
}

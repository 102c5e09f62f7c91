// The policies and striping, on simulated rails.
#include <map>
#include <numeric>

#include "network/balancer.hpp"
#include "network/striping.hpp"
#include "unit.hpp"

namespace {

using namespace railshmem;

constexpr std::size_t stripe = 128 << 10;
constexpr std::size_t window = 2 << 20;

std::vector<Link> paths(std::size_t count) {
    std::vector<Link> links(count);
    for (std::size_t i = 0; i < count; ++i) links[i].rails.local = static_cast<std::uint8_t>(i);
    return links;
}

std::size_t deal(Balancer& balancer, std::vector<Link>& links, Load load, Seconds time = 0) {
    const std::size_t path = balancer.choose(links, load, time);
    balancer.chosen(links.at(path), load);
    return path;
}

// Rails that carry one stripe after another, each at its own number of bytes a second.
struct Simulation {
    // Sends as the windows allow, waits for all of it, and returns the bytes a second.
    double transfer(std::size_t stripes) {
        const Seconds start = time;
        const Load load{stripe, outward};
        std::vector<Seconds> free_at(rates.size());
        std::multimap<Seconds, std::size_t> arrivals;
        for (std::size_t left = stripes; left > 0 || !arrivals.empty();) {
            if (const std::size_t rail = balancer.choose(links, load, time);
                left > 0 && balancer.has_room(rail, load)) {
                balancer.chosen(links[rail], load);
                balancer.sent(rail, load, time);
                arrivals.emplace(free_at[rail] = std::max(free_at[rail], time) + stripe / rates[rail], rail);
                --left;
                continue;
            }
            const auto arrival = arrivals.extract(arrivals.begin());
            balancer.delivered(arrival.mapped(), load, time = arrival.key());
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
    Balancer balancer{policy, rates.size(), window, 0, 1};
    std::vector<Link> links = paths(rates.size());
    Seconds time = 1;
};

START_TEST(single_keeps_to_one_path) {
    Balancer balancer(Policy::single, 4, window, 3, 1);
    auto links = paths(4);
    for (int i = 0; i < 10; ++i) ck_assert_int_eq(deal(balancer, links, {stripe}), 0);
}

START_TEST(round_robin_starts_at_the_local_rank) {
    for (unsigned rank = 0; rank < 6; ++rank) {
        Balancer balancer(Policy::round_robin, 4, window, rank, 1);
        auto links = paths(4);
        for (unsigned turn = 0; turn < 9; ++turn) ck_assert_int_eq(deal(balancer, links, {8}), (rank + turn) % 4);
    }
}

START_TEST(round_robin_is_even_whatever_the_pattern_of_sizes_and_targets) {
    Balancer balancer(Policy::round_robin, 2, window, 0, 1);
    std::array peers{paths(2), paths(2)};
    std::array<std::array<long, 2>, 2> bytes{};
    for (std::size_t i = 0; i < 4000; ++i) {
        const std::size_t size = i / 2 % 2 ? 8 : stripe;
        bytes[i % 2][deal(balancer, peers[i % 2], {size})] += static_cast<long>(size);
    }
    for (const auto [first, second] : bytes) ck_assert_int_le(std::abs(first - second), stripe);
}

START_TEST(random_is_even_and_follows_its_seed) {
    for (std::size_t count = 2; count <= 7; ++count) {
        Balancer one(Policy::random, count, window, 0, 1);
        Balancer other(Policy::random, count, window, 0, 2);
        auto links = paths(count);
        std::vector<int> picks(count);
        int differences = 0;
        for (std::size_t i = 0; i < 10'000 * count; ++i) {
            const std::size_t path = deal(one, links, {8});
            ++picks.at(path);
            differences += path != deal(other, links, {8});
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
    Balancer balancer(Policy::adaptive, 3, window, 0, 1);
    auto links = paths(3);
    Seconds time = 1;
    for (const std::size_t quickest : {2U, 0U}) {
        int hits = 0;
        for (int i = 0; i < 20'000; ++i) {
            const std::size_t rail = deal(balancer, links, {8}, time);
            const Seconds trip = rail == quickest ? 20e-6 : 200e-6;
            balancer.sent(rail, {8}, time);
            balancer.answered(rail, trip, time += trip);
            hits += i >= 10'000 && rail == quickest;
        }
        ck_assert_int_gt(hits, 9900);
    }
}

START_TEST(a_window_limits_one_direction_of_one_rail) {
    Balancer balancer(Policy::round_robin, 2, window, 0, 1);
    balancer.sent(0, {window, outward}, 0);
    ck_assert(!balancer.has_room(0, {stripe, outward}));
    ck_assert(balancer.has_room(0, {8, outward}));
    ck_assert(balancer.has_room(0, {stripe, inward}));
    ck_assert(balancer.has_room(1, {stripe, outward}));
    balancer.delivered(0, {stripe, outward}, 1);
    ck_assert(balancer.has_room(0, {stripe, outward}));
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
    ck_assert_uint_eq(stripe_limit(stripe, 4, SIZE_MAX), stripe);
    ck_assert_uint_gt(stripe_limit(stripe, 1, SIZE_MAX), stripe);
    ck_assert_uint_eq(stripe_limit(stripe, 1, 8192), 8192);
}

}  // namespace

int main() {
    return run_tests(
        "policies",
        {single_keeps_to_one_path, round_robin_starts_at_the_local_rank,
         round_robin_is_even_whatever_the_pattern_of_sizes_and_targets, random_is_even_and_follows_its_seed,
         adaptive_fills_uneven_rails_where_round_robin_cannot, adaptive_follows_a_rail_that_slows_down_and_recovers,
         adaptive_sends_lone_small_operations_on_the_quickest_rail, a_window_limits_one_direction_of_one_rail,
         stripes_cover_a_transfer_with_no_sliver, no_stripe_exceeds_what_the_provider_takes});
}

// What faults cost, with the default silence of a second and TCP's own pauses. Each runs on sockets and on a NIC.
#include <malloc.h>

#include <iostream>

#include "cluster.hpp"
#include "scenarios.hpp"
#include "station.hpp"

namespace simulator {
namespace {

using namespace railshmem;

constexpr std::size_t block_words = 32 << 10;
constexpr Seconds onset = 1.5;  // of each fault, on the virtual clock

// A job whose threads visit other PEs, and time each visit.
class Trial {
public:
    Trial(const char* provider, std::vector<std::size_t> hosts, std::size_t rails,
          const std::function<void(Blueprint&)>& change = {})
        : cluster(scheduler, plan_of(provider, std::move(hosts), rails, change)) {
        scheduler.naps_grow = true;
    }

    // A put of two stripes, a word that is got back, and a fetch-and-add. `slot` is the caller's own on the target.
    Seconds visit(const Pe& pe, Context context, int target, std::size_t slot, std::size_t words = block_words) {
        const Seconds start = now();
        std::uint64_t* const there = pe.words() + slot * (block_words + 1);
        const std::uint64_t earlier = visits_[{target, slot}]++;
        const std::vector data(words, earlier + 1);
        put(context, there + 1, data.data(), 8 * words, target, Blocking::no);
        quiet_far(context, target);
        require(get_element(context, there + words, target) == earlier + 1, "a put is lost");
        require(fetch<std::uint64_t>(context, there, AtomicOp::add, 1, 0, target) == earlier,
                "a fetch-and-add was lost or repeated");
        return now() - start;
    }

    // Returns the longest of the visits, which go on until the time.
    Seconds keep_visiting(const Pe& pe, Context context, int target, std::size_t slot, Seconds until,
                          Seconds rest = 0.02, std::size_t words = block_words) {
        Seconds longest = 0;
        for (; now() < until; sleep_for(rest)) longest = std::max(longest, visit(pe, context, target, slot, words));
        return longest;
    }

    // From the onset on.
    void block(const std::function<bool(const Crossing&)>& test) {
        cluster.fabric.blocks = [test](const Crossing& packet) { return now() >= onset && test(packet); };
    }

    void reset_often(const Cable& cable, Seconds period, Seconds until) {
        scheduler.at(std::max(now() + period, onset), [this, &cable, period, until] {
            cluster.fabric.reset_connections(cable);
            if (now() < until) reset_often(cable, period, until);
        });
    }

    void run(const std::function<void(Pe&)>& program) {
        cluster.run(
            [&](Pe& pe) {
                program(pe);
                for (const Network::RailTotals& rail : pe.network->totals()) losses += rail.traffic.losses;
            },
            300);
    }

    // By one PE, or by all.
    [[nodiscard]] std::uint64_t cuts(const Pe* pe = nullptr) const {
        std::uint64_t count = 0;
        for (const auto& station : cluster.fabric.stations) count += !pe || &station->process == pe ? station->cuts : 0;
        return count;
    }

    template <class Number>
    void at_most(const std::string& what, Number figure, double limit) const {
        std::cout << cluster.plan.provider.name << ": " << what << ": " << figure << " (at most " << limit << ")\n";
        require(static_cast<double>(figure) <= limit, "too much: ", what);
    }

    Scheduler scheduler{1};
    Cluster cluster;
    std::uint64_t losses = 0;

private:
    static Blueprint plan_of(const char* provider, std::vector<std::size_t> hosts, std::size_t rails,
                             const std::function<void(Blueprint&)>& change) {
        Blueprint plan;
        plan.provider = provider_row(provider);
        plan.hosts = std::move(hosts);
        plan.rails = rails;
        plan.heap_size = 4 * 8 * (block_words + 1);
        plan.settings.timeout_seconds = 100;
        plan.habits.part_size = 64 << 10;
        if (change) change(plan);
        return plan;
    }

    std::map<std::pair<int, std::size_t>, std::uint64_t> visits_;
};

constexpr std::array connected{"tcp", "verbs"};

}  // namespace

// The link between PEs 0 and 1 fails, while PE 2 works with both on the same rails.
void bystander() {
    for (const char* provider : connected) {
        Trial trial(provider, {1, 1, 1}, 2, [](Blueprint& plan) { plan.settings.policy = Policy::round_robin; });
        const auto& cables = trial.cluster.cables;
        trial.block(
            [&](const Crossing& packet) { return packet.touches(cables[0][0]) && packet.touches(cables[1][0]); });
        Seconds longest = 0;
        trial.run([&](Pe& pe) {
            if (pe.number < 2) return void(trial.keep_visiting(pe, default_context, 1 - pe.number, 0, onset + 5));
            for (int visit = 0; now() < onset + 5; ++visit, sleep_for(2e-3)) {
                const Seconds length = trial.visit(pe, default_context, visit % 2, 1, 4096);
                if (now() > onset) longest = std::max(longest, length);
            }
        });
        require(trial.losses > 0, "no link has failed");
        trial.at_most("seconds of the third PE's longest visit", longest, 0.01);
        trial.at_most("its connections that were cut", trial.cuts(&trial.cluster.pes[2]), 0);
    }
}

// PE 0 visits nine others in turn. The NIC that dies is its own or theirs, and its links may be yet to connect.
void dead_nic() {
    for (const char* provider : connected)
        for (const bool is_ours : {true, false})
            for (const bool is_cold : {false, true}) {
                Trial trial(provider, is_ours ? std::vector<std::size_t>(10, 1) : std::vector<std::size_t>{1, 9}, 2,
                            [](Blueprint& plan) { plan.settings.policy = Policy::round_robin; });
                trial.block([&](const Crossing& packet) { return packet.touches(trial.cluster.cables[!is_ours][0]); });
                Seconds total = 0;
                trial.run([&](Pe& pe) {
                    if (is_cold) sleep_for(onset - now());
                    for (; pe.number == 0 && now() < onset + 13; sleep_for(0.2))
                        for (int target = 1; target < 10; ++target)
                            total += trial.visit(pe, default_context, target, 0);
                });
                require(trial.losses > 0, "no link has failed");
                trial.at_most(concat("seconds of all visits, with ", is_ours ? "our" : "their", " NIC dead",
                                     is_cold ? " from the start" : ""),
                              total, 2.5);
            }
}

// It drops the connections that exist, on some rails or on all, and lets new ones pass.
void firewall() {
    for (const char* provider : connected)
        for (const auto& [rails, dropped] : {std::pair(2U, 1U), {2U, 2U}, {1U, 1U}, {4U, 4U}}) {
            Trial trial(provider, {1, 1}, rails);
            const std::span cables = std::span(trial.cluster.cables[0]).first(dropped);
            trial.block([&](const Crossing& packet) {
                return packet.opened < onset &&
                       std::any_of(cables.begin(), cables.end(), [&](const Cable& one) { return packet.touches(one); });
            });
            Seconds longest = 0;
            trial.run([&](Pe& pe) {
                if (pe.number == 0) longest = trial.keep_visiting(pe, default_context, 1, 0, onset + 10);
            });
            require(trial.cuts() > 0, "no connection was cut");
            trial.at_most(concat("seconds of the pause, with ", dropped, " of ", rails, " rails dropped"), longest, 5);
        }
}

void long_outage() {
    for (const char* provider : connected)
        for (const std::size_t rails : {1U, 2U})
            for (const Seconds length : {28.0, 29.0}) {
                Trial trial(provider, {1, 1}, rails);
                trial.block([&](const Crossing& /*packet*/) { return now() < onset + length; });
                Seconds longest = 0;
                trial.run([&](Pe& pe) {
                    const Seconds own = trial.keep_visiting(pe, default_context, 1 - pe.number, 0, onset + length + 3);
                    longest = std::max(longest, own);
                });
                trial.at_most(concat("seconds of the pause, with ", rails, " rail(s) out for ", length), longest,
                              length + 2);
            }
}

// Twenty a second on every rail, under a shared context and a private one.
void resets() {
    for (const char* provider : connected) {
        Trial trial(provider, {1, 1}, 2);
        for (std::vector<Cable>& host : trial.cluster.cables)
            for (Cable& cable : host) cable.rate = 125e6;
        for (const Cable& cable : trial.cluster.cables[0]) trial.reset_often(cable, 0.05, onset + 5);
        std::array<Seconds, 2> longest{};
        trial.run([&](Pe& pe) {
            const auto visits = [&](std::size_t slot) {
                const Context context = slot == 0 ? default_context : open_context(Purpose::exclusive);
                const Seconds own = trial.keep_visiting(pe, context, 1 - pe.number, slot, onset + 5, 5e-3);
                longest.at(slot) = std::max(longest.at(slot), own);
            };
            trial.cluster.in_threads(pe, {[&] { visits(0); }, [&] { visits(1); }});
        });
        require(trial.cuts() > 100, "too few connections were reset");
        trial.at_most("seconds of the longest visit on the default context", longest[0], 0.25);
        trial.at_most("the same on a private one", longest[1], 0.25);
    }
}

// One rail stays cut for minutes, and another is reset every second.
void long_cut() {
    for (const char* provider : connected) {
        constexpr Seconds third = 40;
        Trial trial(provider, {2, 2}, 3);
        trial.cluster.fabric.habits.longest_retry = 1;  // so that closed connections are soon forgotten
        trial.block([&](const Crossing& packet) { return packet.touches(trial.cluster.cables[0][0]); });
        trial.reset_often(trial.cluster.cables[0][1], 1, 3 * third);
        // The least that each third of the run has needed, which leaves out whatever was in flight.
        std::array<std::size_t, 3> bytes{SIZE_MAX, SIZE_MAX, SIZE_MAX};
        std::size_t endpoints = 0;
        for (int second = 2; second < 3 * third; ++second)
            trial.scheduler.at(second + 0.3, [&, second] {
                std::size_t& least = bytes.at(static_cast<std::size_t>(second / third));
                least = std::min(least, mallinfo2().uordblks);
                endpoints = std::max(endpoints, trial.cluster.fabric.open_endpoints());
            });
        trial.run([&](Pe& pe) { trial.keep_visiting(pe, default_context, (pe.number + 2) % 4, 0, 3 * third, 0.25); });
        require(trial.losses > 0, "no link has failed");
        trial.at_most("endpoints, where each PE has a peer on three rails", endpoints, 4 * 3);
        trial.at_most("bytes gained in the last 40 seconds", bytes[2] - std::min(bytes[1], bytes[2]), 16 << 10);
    }
}

// No link fails here. Sixteen pairs of PEs share cables on which their transfers take longer than a silence, or a host
// stands still. A rail that is that much slower than the other may be given up, but for twice as long each time.
void congestion() {
    struct Case {
        const char* cause;
        std::size_t slow_rails;
        Seconds stop;
        double most_losses;
    };
    for (const char* provider : connected)
        for (const Case& one :
             {Case{"a host is stopped for 20 seconds", 0, 20, 0}, Case{"both rails are congested", 2, 0, 8},
              Case{"one rail is congested", 1, 0, 6 * 32}}) {
            Trial trial(provider, {4, 4}, 2, [](Blueprint& plan) { plan.settings.policy = Policy::round_robin; });
            for (std::vector<Cable>& host : trial.cluster.cables)
                for (Cable& cable : std::span(host).first(one.slow_rails)) cable.rate = 1e6;
            trial.run([&](Pe& pe) {
                if (pe.host == 1) trial.scheduler.at(onset, [&] { pe.stopped_until = onset + one.stop; });
                const auto slot = static_cast<std::size_t>(pe.number % 4);
                std::vector<std::function<void()>> bodies;
                for (const int target : trial.cluster.hosts[1 - pe.host])
                    bodies.emplace_back(
                        [&, target] { trial.keep_visiting(pe, default_context, target, slot, 25, 0.5); });
                trial.cluster.in_threads(pe, bodies);
            });
            trial.at_most(concat("losses among 32 ends of links on each rail, while ", one.cause), trial.losses,
                          one.most_losses);
            trial.at_most("ends of connections cut", trial.cuts(), 6 * 64);
        }
}

// PE 0 has work for a host that is cut off. An eighth of each queue is kept for links that hold none of it. With more
// dead links than that, the others wait until those are cut.
void dead_links() {
    for (const char* provider : connected)
        for (const std::size_t lost_pes : {4U, 12U}) {
            Trial trial(provider, {1, 1, lost_pes}, 2, [](Blueprint& plan) {
                plan.settings.policy = Policy::round_robin;
                plan.settings.queue_depth = 64;
                plan.settings.stripe_size = 16 << 10;
            });
            const std::vector<Cable>& lost = trial.cluster.cables[2];
            trial.block([&](const Crossing& packet) {
                return now() < onset + 6 && (packet.touches(lost[0]) || packet.touches(lost[1]));
            });
            Seconds total = 0;
            const auto visit_the_living = [&](const Pe& pe) {
                for (const Context context = open_context(Purpose::shared); now() < onset + 8; sleep_for(0.1))
                    total += trial.visit(pe, context, 1, 0);
            };
            trial.run([&](Pe& pe) {
                if (pe.number != 0) return;
                std::vector<std::function<void()>> bodies{[&] { visit_the_living(pe); }};
                for (const int target : trial.cluster.hosts[2])
                    bodies.emplace_back(
                        [&, target] { trial.keep_visiting(pe, default_context, target, 0, onset + 1, 0.2); });
                trial.cluster.in_threads(pe, bodies);
            });
            trial.at_most(concat("seconds of all visits to a PE in reach, while ", lost_pes, " are not"), total,
                          lost_pes == 4 ? 0.2 : 2.5);
        }
}

// On datagram rails batches move to another link.
void moved_batches() {
    for (const auto& [provider, batching] :
         {std::pair("tcp;ofi_rxm", Batching::automatic), {"efa", Batching::all}, {"cxi", Batching::all}}) {
        Trial trial(provider, {1, 1}, 2, [chosen = batching](Blueprint& plan) {
            plan.settings.policy = Policy::round_robin;
            plan.settings.batching = chosen;
        });
        trial.block([&](const Crossing& packet) { return packet.touches(trial.cluster.cables[0][0]); });
        Seconds longest = 0;
        trial.run([&](Pe& pe) {
            if (pe.number == 0) longest = trial.keep_visiting(pe, default_context, 1, 0, onset + 5);
        });
        require(trial.losses > 0, "no link has failed");
        trial.at_most("seconds of the pause", longest, 2.5);
    }
}

// A link's first request is lost, and the kernel repeats it after more than 4 s.
void slow_connect() {
    for (const char* provider : {"verbs", "verbs;ofi_rxm"}) {
        Trial trial(provider, {1, 1}, 2, [](Blueprint& plan) {
            plan.settings.policy = Policy::round_robin;
            plan.habits.first_retry = plan.habits.first_connect_retry = 4.3;
        });
        trial.block(
            [&](const Crossing& packet) { return now() < onset + 2 && packet.touches(trial.cluster.cables[0][0]); });
        Seconds longest = 0;
        trial.run([&](Pe& pe) {
            sleep_for(onset - now());
            if (pe.number != 0) return;
            longest = trial.keep_visiting(pe, default_context, 1, 0, onset + 12);
            require(pe.network->totals()[0].traffic.operations > 0, "the link has not come into use");
        });
        trial.at_most("links that were reported as failed", trial.losses, 0);
        trial.at_most("seconds of the pause", longest, 2.5);
    }
}

// A NIC can deliver a trial's probe before its target has heard that the connection is made.
void early_probe() {
    Trial trial("verbs", {1, 1}, 2, [](Blueprint& plan) {
        plan.settings.policy = Policy::round_robin;
        plan.provider.connect_seconds = 0;
        plan.habits.first_retry = plan.habits.first_connect_retry = 4.3;
    });
    trial.block(
        [&](const Crossing& packet) { return now() < onset + 2 && packet.touches(trial.cluster.cables[0][0]); });
    trial.run([&](Pe& pe) {
        sleep_for(onset - now());
        if (pe.number != 0) return;
        trial.keep_visiting(pe, default_context, 1, 0, onset + 5);
        require(pe.network->totals()[0].traffic.returns == 1, "the link has not returned");
    });
}

// But a native put there may have landed or not, so this one must end with the library's error.
void unknown_fate() {
    Trial trial("efa", {1, 1}, 2, [](Blueprint& plan) { plan.settings.policy = Policy::round_robin; });
    trial.block([&](const Crossing& packet) { return packet.touches(trial.cluster.cables[0][0]); });
    trial.run([&](Pe& pe) {
        if (pe.number != 0) return;
        trial.keep_visiting(pe, default_context, 1, 0, onset - 0.1);
        sleep_for(0.2);
        trial.visit(pe, default_context, 1, 0);
    });
}

}  // namespace simulator

// Hosts that go while others wait for them, and hosts that only take long.
#include <iostream>

#include "cluster.hpp"
#include "comm/wait.hpp"
#include "scenarios.hpp"

namespace simulator {

using namespace railshmem;

namespace {

constexpr Seconds host_timeout = 3;

Blueprint watching_hosts(std::size_t hosts, std::size_t pes, const char* provider = "tcp") {
    Blueprint plan;
    plan.hosts.assign(hosts, pes);
    plan.rails = 2;
    plan.provider = provider_row(provider);
    plan.capacities = {64, 32, 8, 1, 2};
    plan.settings.timeout_seconds = host_timeout;
    plan.info_delay = 1e-3;
    return plan;
}

void await_flag(const Pe& pe) {
    wait_for(Waiter::program, [&] { return pe.words()[0] != 0; }, [] { return Awaited{"the flag"}; });
}

// Only PE 0 waits, so the hosts between have to pass its calls on. The job must end with the library's error.
void lose_host(std::size_t hosts, bool is_stopped) {
    Scheduler scheduler(hosts);
    Cluster cluster(scheduler, watching_hosts(hosts, 2));
    const std::size_t lost = hosts - 1;
    cluster.fabric.blocks = [&](const Crossing& packet) {
        return !is_stopped && (packet.touches(cluster.cables[lost][0]) || packet.touches(cluster.cables[lost][1]));
    };
    cluster.run(
        [&](Pe& pe) {
            if (pe.host == lost && is_stopped) pe.stopped_until = 1e9;
            pe.number == 0 || pe.host == lost ? await_flag(pe) : sleep_for(100);
        },
        host_timeout + 5);
}

}  // namespace

void cut_host(std::size_t hosts) { lose_host(hosts, false); }
void stopped_host(std::size_t hosts) { lose_host(hosts, true); }

// Nothing here may end the job: a host that computes, its PEs stopped but for one, all PEs stopped at once, and an
// outage while nobody waits.
void patient_hosts() {
    for (const char* provider : {"tcp", "verbs", "tcp;ofi_rxm"})
        for (const std::string_view cause : {"computes", "one runs", "suspended", "outage"}) {
            Scheduler scheduler(cause.size());
            scheduler.naps_grow = true;
            Cluster cluster(scheduler, watching_hosts(3, 12, provider));
            const Seconds end = now() + 4 * host_timeout;
            cluster.fabric.blocks = [&](const Crossing& /*packet*/) { return cause == "outage" && now() < end - 1; };
            scheduler.at(now() + 1.2, [&] {
                for (Pe& pe : cluster.pes)
                    if (cause == "suspended" || (cause == "one runs" && pe.host == 2 && pe.number != 34))
                        pe.stopped_until = end + (cause == "suspended" ? static_cast<double>(pe.host) / 2 : 0);
            });
            cluster.run([&](Pe& pe) {
                if (pe.host == 2 || cause == "outage") sleep_for(end - now());
                if (pe.number == 35) put_element<std::uint64_t>(default_context, pe.words(), 1, 0);
                if (pe.number == 0) await_flag(pe);
            });
        }
}

// The messages that the watch costs, while one PE waits and while all do.
void watch_traffic(std::size_t hosts) {
    constexpr Seconds length = 1;
    for (const bool do_all_wait : {false, true}) {
        Scheduler scheduler(1);
        wait_rules.crowded = true;
        Cluster cluster(scheduler, watching_hosts(hosts, 1));
        const Seconds start = now() + 1.25 + (do_all_wait ? 0 : static_cast<double>(hosts) / 200);
        std::uint64_t messages = 0;
        scheduler.at(start, [&] { messages = cluster.fabric.messages; });
        scheduler.at(start + length, [&] {
            messages = cluster.fabric.messages - messages;
            for (Pe& pe : cluster.pes) pe.words()[0] = 1, pe.stir();
        });
        cluster.run(
            [&](Pe& pe) { pe.number == 0 || do_all_wait ? await_flag(pe) : sleep_for(start + length - now()); });
        const double rate = static_cast<double>(messages) / static_cast<double>(hosts) / length;
        std::cout << hosts << " hosts, " << (do_all_wait ? "all" : "one") << " waiting: " << rate
                  << " messages a second from each\n";
        require(rate > 2 && rate < 5, "each host should send two calls and two answers a second");
    }
}

}  // namespace simulator

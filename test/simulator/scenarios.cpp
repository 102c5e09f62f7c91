#include "scenarios.hpp"

#include <sys/resource.h>

#include <iostream>

#include "cluster.hpp"
#include "comm/wait.hpp"

namespace simulator {

using namespace railshmem;

namespace {

Blueprint hosts_of_one(std::size_t hosts, std::size_t rails, std::size_t heap_size) {
    Blueprint plan;
    plan.hosts.assign(hosts, 1);
    plan.rails = rails;
    plan.heap_size = heap_size;
    return plan;
}

void set_rate(std::vector<Cable>& host, double rate) {
    for (Cable& cable : host) cable.rate = rate;
}

// Bytes a second, from a cold start to the end of the quiet.
double stream(const Pe& pe, int target, std::size_t size, std::size_t count, decltype(put) transfer) {
    const Seconds start = now();
    for (std::size_t left = count; left > 0; --left)
        transfer(default_context, pe.heap.data(), pe.heap.data(), size, target, Blocking::no);
    quiet_far(default_context, target);
    return static_cast<double>(size * count) / (now() - start);
}

long peak_kib() {
    rusage usage{};
    getrusage(RUSAGE_SELF, &usage);
    return usage.ru_maxrss;
}

}  // namespace

// 100 Gbit/s with a round trip of 1 ms. 2 GiB a rail take about 170 round trips.
void long_link() {
    constexpr double rate = 100e9 / 8;
    constexpr std::size_t size = 16 << 20;
    for (const std::size_t rails : {1U, 2U})
        for (const bool is_put : {true, false}) {
            Scheduler scheduler(1);
            Blueprint plan = hosts_of_one(2, rails, size);
            plan.habits.latency = 5e-4;
            Cluster cluster(scheduler, plan);
            for (std::vector<Cable>& host : cluster.cables) set_rate(host, rate);
            double share = 0;
            cluster.run([&](Pe& pe) {
                if (pe.number == 0)
                    share = stream(pe, 1, size, 128 * rails, is_put ? put : get) / (rate * static_cast<double>(rails));
                barrier(pe);
            });
            std::cout << (is_put ? "puts" : "gets") << " fill " << rails << " rail(s) to " << 100 * share << "%\n";
            require(share >= 0.9, "a long link is not filled");
        }
}

// PE 0 has more for PE 2 than that one's cables carry during the whole test.
void slow_peer() {
    constexpr double rate = 125e6;
    constexpr std::size_t size = 4 << 20;
    for (const Policy policy : {Policy::round_robin, Policy::adaptive}) {
        Scheduler scheduler(1);
        Blueprint plan = hosts_of_one(3, 2, size);
        plan.settings.policy = policy;
        Cluster cluster(scheduler, plan);
        for (std::vector<Cable>& host : cluster.cables) set_rate(host, rate);
        set_rate(cluster.cables[2], rate / 100);
        double share = 0;
        cluster.run([&](Pe& pe) {
            if (pe.number == 0) {
                put(default_context, pe.heap.data(), pe.heap.data(), size, 2, Blocking::no);
                share = stream(pe, 1, size, 32, put) / (2 * rate);
            }
            barrier(pe);
        });
        std::cout << name_of(policy) << " keeps " << 100 * share << "% of the rate beside a slow peer\n";
        require(share >= 0.95, "a slow peer slows another");
    }
}

// PE 0 is stopped as soon as its calls return, progress thread and all.
void overlap() {
    constexpr std::size_t size = 64 << 20;
    for (const std::size_t rails : {1U, 4U}) {
        Scheduler scheduler(1);
        Blueprint plan = hosts_of_one(2, rails, 2 * size);
        plan.provider = provider_row("verbs");
        Cluster cluster(scheduler, plan);
        std::byte* const own = cluster.pes[0].heap.data();
        std::byte* const other = cluster.pes[1].heap.data();
        std::fill_n(own, size, std::byte{1});
        std::fill_n(other + size, size, std::byte{2});
        cluster.run([&](Pe& pe) {
            if (pe.number == 0) {
                get_element(default_context, pe.words(), 1);
                put(default_context, own, own, size, 1, Blocking::no);
                get(default_context, own + size, own + size, size, 1, Blocking::no);
                pe.stopped_until = now() + 0.1;
                scheduler.at(now() + 0.09, [&] {
                    require(std::equal(own, own + size, other), "a put has waited for its PE");
                    require(cluster.fabric.read_bytes > size, "a get has waited for its PE");
                });
                sleep_for(0.1);
            }
            barrier(pe);
        });
    }
}

// With one NIC to a peer, a fence needs no flush. A quiet makes one at once, and one behind what was still queued.
void flushes() {
    Scheduler scheduler(1);
    Blueprint plan = hosts_of_one(2, 1, 4096);
    plan.provider = provider_row("verbs");
    Cluster cluster(scheduler, plan);
    cluster.run([&](Pe& pe) {
        for (std::size_t word = 0; word < 40 && pe.number == 0; ++word) {
            put_element(default_context, pe.words() + word, word, 1);
            if (word % 4 == 0) fence(default_context);
        }
        barrier(pe);
    });
    std::cout << "40 puts, 10 fences and a quiet took " << cluster.fabric.read_bytes << " flushes\n";
    require(cluster.pes[1].words()[39] == 39 && cluster.fabric.read_bytes >= 1 && cluster.fabric.read_bytes <= 2,
            "flushes are missing or needless");
}

// One thread streams words for about a millisecond, while another tests and waits on the same worker.
void waiting_thread() {
    constexpr std::size_t words = 20'000;
    Scheduler scheduler(1);
    Cluster cluster(scheduler, hosts_of_one(2, 1, 8));
    cluster.run([&](Pe& pe) {
        bool has_ended = false;
        const auto streams = [&] {
            for (std::size_t word = 0; word < words; ++word, scheduler.spend(5e-8))
                put_element(default_context, pe.words(), word, 1);
            has_ended = true;
        };
        const auto waits = [&] {
            while (!has_ended) {
                let_others_proceed();
                wait_for(
                    Waiter::program, [end = now() + 1e-5] { return now() > end; },
                    [] { return railshmem::Awaited{"time"}; });
            }
        };
        if (pe.number == 0) cluster.in_threads(pe, {streams, waits});
        barrier(pe);
    });
    const std::uint64_t batches = cluster.pes[0].network->totals()[0].traffic.operations;
    std::cout << words << " words took " << batches << " messages beside a thread that waits\n";
    require(batches <= 20, "a thread that waits breaks up another's batches");
}

// Each PE adds to random words of random PEs, 50 million times a second, and then all meet at a barrier.
void random_updates(std::size_t hosts, std::size_t pes_per_host, std::size_t updates) {
    constexpr std::uint32_t words = 64;
    const long kib_before = peak_kib();
    Scheduler scheduler(1);
    scheduler.quantum = 1e-4;
    Blueprint plan;
    plan.hosts.assign(hosts, pes_per_host);
    plan.rails = 4;
    plan.heap_size = 8 * words;
    plan.habits.send_buffer = 0;  // so that the memory that is counted holds no copies of messages
    Cluster cluster(scheduler, plan);
    for (std::vector<Cable>& host : cluster.cables) set_rate(host, 25e9);
    const std::size_t pes = cluster.pes.size();
    const auto per_pe = [&](auto total) { return static_cast<double>(total) / static_cast<double>(pes); };
    const long kib_at_start = peak_kib() - kib_before;
    cluster.run([&](Pe& pe) {
        QuickRandom random(scheduler.chance.below(SIZE_MAX));
        for (std::size_t left = updates; left > 0; --left, scheduler.spend(2e-8)) {
            const auto target = static_cast<int>(random.below(static_cast<std::uint32_t>(pes)));
            update<std::uint64_t>(default_context, pe.words() + random.below(words), AtomicOp::add, 1, target);
        }
        barrier(pe);
    });

    std::uint64_t sum = 0;
    std::uint64_t batches = 0;
    std::uint64_t bytes = 0;
    for (const Pe& pe : cluster.pes) {
        for (std::size_t word = 0; word < words; ++word) sum += pe.words()[word];
        for (const Network::RailTotals& rail : pe.network->totals()) {
            batches += rail.traffic.operations;
            bytes += rail.traffic.bytes[outward];
        }
    }
    const std::size_t nodes = hosts * ((pes_per_host - 1) / Nodes::width + 1);
    const Fabric& fabric = cluster.fabric;
    std::cout << pes << " PEs on " << hosts << " hosts, " << updates << " updates each\n"
              << "bytes per batch " << bytes / batches << "\nbytes per message "
              << fabric.message_bytes / fabric.messages << "\nmessages per PE " << per_pe(fabric.messages)
              << "\nlinks per PE " << per_pe(fabric.connections) << "\nKiB per PE at the start " << per_pe(kib_at_start)
              << "\nKiB per PE at most " << per_pe(peak_kib() - kib_before) << '\n';
    require(sum == pes * updates, "updates were lost or repeated");
    require(per_pe(fabric.connections) <= 8.0 * static_cast<double>(nodes), "links grow with the PEs, not the hosts");
    require(bytes / batches >= std::min<std::size_t>(2 * updates / nodes, 4096), "batches are too small");
}

}  // namespace simulator

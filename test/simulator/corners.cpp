// Situations in which a job could wait for good or lose a healthy link, and which random jobs seldom reach.
#include "cluster.hpp"
#include "comm/wait.hpp"
#include "scenarios.hpp"

namespace simulator {

using namespace railshmem;

// PE 0's only link is reset under a put, and from then on takes connections but carries nothing.
void mute_link() {
    constexpr std::size_t size = 64 << 10;
    for (std::uint64_t seed = 1; seed <= 10; ++seed) {
        Scheduler scheduler(seed);
        Blueprint plan;
        plan.hosts = {1, 1};
        plan.rails = 2;
        plan.heap_size = size;
        plan.settings.policy = Policy::single;
        Cluster cluster(scheduler, plan);
        const Cable& cable = cluster.cables[0][0];
        cluster.run([&](Pe& pe) {
            if (pe.number == 0) {
                get_element(default_context, pe.words(), 1);
                cluster.fabric.blocks = [&](const Crossing& packet) {
                    return packet.size > 0 && packet.touches(cable);
                };
                std::fill_n(pe.heap.data(), size, std::byte{1});
                put(default_context, pe.heap.data(), pe.heap.data(), size, 1, Blocking::no);
                cluster.fabric.reset_connections(cable);
                quiet_far(default_context, 1);
            }
            // A message of PE 1's would find the fault from the other end.
            const std::byte& last = cluster.pes[1].heap.data()[size - 1];
            wait_for(
                Waiter::program, [&] { return last == std::byte{1}; }, [] { return railshmem::Awaited{"the put"}; });
            barrier(pe);
        });
    }
}

// Two PEs ask each other for the keys of a heap at once, and each question fills the queue that the answer needs.
void crossed_questions() {
    for (std::uint64_t seed = 1; seed <= 10; ++seed) {
        Scheduler scheduler(seed);
        Blueprint plan;
        plan.hosts = {1, 1};
        plan.provider = provider_row(seed % 2 == 0 ? "verbs" : "efa");
        plan.settings.queue_depth = 2;
        plan.settings.failover_seconds = 0;
        plan.settings.batching = Batching::off;
        plan.habits.latency = 5e-3;
        plan.habits.send_buffer = 0;
        plan.alias = {.exists = true, .is_registered = true};
        Cluster cluster(scheduler, plan);
        cluster.run(
            [&](Pe& pe) {
                put_element(default_context, reinterpret_cast<std::uint64_t*>(pe.alias.memory.base), seed,
                            1 - pe.number);
                barrier(pe);
                require(pe.words()[0] == seed, "a put is lost");
            },
            0.5);
    }
}

// A host stands still for a while, so the other has more links to probe than its queues hold. None of them has failed.
void crowded_probes() {
    for (std::uint64_t seed = 1; seed <= 12; ++seed) {
        Scheduler scheduler(seed);
        Blueprint plan;
        plan.hosts = {2, 3};
        plan.rails = 2 + seed % 3;
        plan.settings.policy = static_cast<Policy>(seed % 4);
        plan.provider = provider_row(std::array{"tcp", "verbs", "tcp;ofi_rxm"}[seed / 4 % 3]);
        plan.habits.connects_unseen = true;
        plan.settings.queue_depth = 2;
        Cluster cluster(scheduler, plan);
        cluster.run([&](Pe& pe) {
            barrier(pe);
            if (pe.host == 1) pe.stopped_until = now() + 0.6;
            sleep_for(0.01);
            for (int target = 2; target <= 4 && pe.host == 0; ++target)
                put_element(default_context, pe.words(), seed, target);
            sleep_for(3);
            barrier(pe);
            for (const Network::RailTotals& rail : pe.network->totals())
                require(rail.traffic.losses == 0, "a link is given up that was never probed");
        });
    }
}

// Each of PE 0's queues is filled by a transfer to a host whose rail drops large packets.
void stuck_queues() {
    constexpr std::size_t size = 64 << 10;
    for (std::uint64_t seed = 1; seed <= 10; ++seed) {
        Scheduler scheduler(seed);
        Blueprint plan;
        plan.hosts = {1, 1, 1};
        plan.rails = 2;
        plan.provider = provider_row("verbs");
        plan.settings.policy = Policy::round_robin;
        plan.settings.queue_depth = 2;
        plan.settings.stripe_size = size / 8;
        Cluster cluster(scheduler, plan);
        cluster.fabric.blocks = [&](const Crossing& packet) {
            return packet.size >= 400 && (packet.touches(cluster.cables[1][0]) || packet.touches(cluster.cables[2][1]));
        };
        cluster.run([&](Pe& pe) {
            if (pe.number == 0) {
                std::fill_n(pe.heap.data(), size, std::byte{1});
                for (const int target : {1, 2})
                    put(default_context, pe.heap.data(), pe.heap.data(), size, target, Blocking::no);
            }
            barrier(pe);
            require(pe.heap[size - 1] == std::byte{1}, "a put is lost");
        });
    }
}

// The answer to PE 0's greeting is lost, and it has no work that would make it greet again.
void lost_welcome() {
    for (std::uint64_t seed = 1; seed <= 10; ++seed) {
        Scheduler scheduler(seed);
        Blueprint plan;
        plan.hosts = {1, 1};
        plan.provider = provider_row("tcp;ofi_rxm");
        plan.habits.latency = 1e-2;
        Cluster cluster(scheduler, plan);
        cluster.run([&](Pe& pe) {
            if (pe.number == 0) {
                pe.words()[0] = seed;
                pe.network->send_probe(1, {0, 0});
                while (cluster.pes[1].network->good_rails() == 0) sleep_for(1e-3);
                cluster.fabric.reset_connections(cluster.cables[0][0]);
                pe.network->end_probes(0);
            } else {
                sleep_for(0.5);
                require(get_element(default_context, pe.words(), 0) == seed, "a get is wrong");
            }
        });
    }
}

// A link delivers but hears nothing, so its batches are acknowledged on the other while the provider keeps their
// buffers.
void held_buffers() {
    for (std::uint64_t seed = 1; seed <= 10; ++seed) {
        Scheduler scheduler(seed);
        Blueprint plan;
        plan.hosts = {1, 1};
        plan.rails = 2;
        plan.settings.policy = Policy::round_robin;
        plan.capacities.buffers = 6;
        plan.habits.send_buffer = 0;
        Cluster cluster(scheduler, plan);
        const auto put_some = [](Pe& pe) {
            for (int left = 40; left > 0; --left)
                put(default_context, pe.words(), pe.words(), 8 << 10, 1, Blocking::yes);
            quiet_far(default_context, 1);
        };
        cluster.run([&](Pe& pe) {
            if (pe.number == 0) {
                put_some(pe);
                cluster.fabric.blocks = [&](const Crossing& packet) { return &packet.from == &cluster.cables[1][1]; };
                put_some(pe);
            }
            barrier(pe);
        });
    }
}

// A reset loses a datagram with no word. A later batch is refused until that one is answered, so the link is not
// silent.
void lost_batch() {
    for (std::uint64_t seed = 1; seed <= 20; ++seed) {
        Scheduler scheduler(seed);
        Blueprint plan;
        plan.hosts = {1, 1};
        plan.provider = provider_row("tcp;ofi_rxm");
        plan.capacities.replies = 1;
        Cluster cluster(scheduler, plan);
        cluster.run([&](Pe& pe) {
            if (pe.number == 0) {
                Context other = open_context(Purpose::shared);
                get_element(default_context, pe.words(), 1);
                put_element(default_context, pe.words(), seed, 1);
                cluster.fabric.reset_connections(cluster.cables[0][0]);
                sleep_for(0.01);
                get(other, pe.words(), pe.words(), 1 << 10, 1, Blocking::yes);
                require(pe.words()[0] == seed, "a put is lost");
            }
            barrier(pe);
        });
    }
}

// Dead links that cannot be cut hold a rail's whole queue. A sound link on that rail still carries probes, but no work.
void shut_out_link() {
    constexpr std::size_t size = 2048;
    Scheduler scheduler(1);
    Blueprint plan;
    plan.hosts = {1, 12, 1};
    plan.rails = 2;
    plan.provider = provider_row("tcp;ofi_rxm");
    plan.habits.send_buffer = 0;
    plan.settings.policy = Policy::round_robin;
    plan.settings.queue_depth = 8;
    Cluster cluster(scheduler, plan);
    bool is_cut = false;
    cluster.fabric.blocks = [&](const Crossing& packet) { return is_cut && packet.touches(cluster.cables[1][1]); };
    cluster.run([&](Pe& pe) {
        const auto put_twice = [&](int first, int last) {
            for (int round = 0; round < 2; ++round) {
                for (int target = first; target <= last && pe.number == 0; ++target)
                    put(default_context, pe.heap.data(), pe.heap.data(), size, target, Blocking::no),
                        flush(default_context);
                quiet(default_context);
            }
        };
        put_twice(1, 13);
        barrier(pe);
        if (pe.number == 0) std::fill_n(pe.heap.data(), size, std::byte{1}), is_cut = true;
        put_twice(1, 12);
        put_twice(13, 13);
        barrier(pe);
        require(pe.heap[size - 1] == std::byte{1}, "a put is lost");
    });
}

}  // namespace simulator

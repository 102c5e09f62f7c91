#include "random_job.hpp"

#include <algorithm>

#include "actor.hpp"
#include "outages.hpp"
#include "ring.hpp"

namespace simulator {
namespace {

using namespace railshmem;
using Size = std::size_t;

Provider random_provider(Chance& chance) {
    Provider provider;
    provider.connects = !chance.one_in(3);
    provider.offloads_rma = chance.one_in(2);
    provider.wakeup = chance.one_in(3) ? Wakeup::none : Wakeup::queue;
    provider.atomic_actor = AtomicActor::cpu;
    provider.message_size = chance.among<Size>({768, 768, 1024, 8192, 32768});
    provider.connect_seconds = chance.among({0.0, 0.0, 5e-2});
    if (provider.connects) {
        if (provider.offloads_rma)
            provider.proof = Proof::read;
        else if (!chance.one_in(3))
            provider.wakeup = Wakeup::events;
        return provider;
    }
    provider.gathers_posts = chance.one_in(2);
    provider.prefers_batches = !provider.offloads_rma && !chance.one_in(3);
    provider.may_repeat_writes = chance.one_in(6);
    if (!provider.offloads_rma) return provider;
    provider.proof = chance.among({Proof::completion, Proof::counter, Proof::read});
    if (chance.one_in(2)) provider.atomic_actor = AtomicActor::nic;
    provider.caches_fetches = provider.atomic_actor == AtomicActor::nic && provider.proof != Proof::read;
    return provider;
}

// Pools and messages are mostly tiny, so that a short program reaches every limit.
Blueprint random_blueprint(Chance& chance) {
    Blueprint plan;
    plan.hosts.resize(2 + chance.one_in(3));
    for (Size& pes : plan.hosts) pes = chance.among<Size>({1, 1, 2, 4});
    plan.rails = chance.among<Size>({1, 2, 2, 3, 4});
    plan.heap_size = 8 * heap_words;
    plan.spare_workers = chance.among({0U, 1U, 2U});
    plan.gateway_timeout = chance.among({1e-3, 5e-3, 1.0});

    plan.settings.policy = static_cast<Policy>(chance.below(4));
    plan.settings.batching = chance.one_in(10) ? Batching::all : static_cast<Batching>(chance.below(3));
    plan.settings.stripe_size = chance.among<Size>({1024, 4096, 128 << 10});
    plan.settings.queue_depth = chance.among<Size>({2, 8, 64, 256});

    plan.provider = random_provider(chance);
    plan.capacities = {chance.among<Size>({8, 64, 1024}), chance.among<Size>({6, 16, 160}),
                       chance.among<Size>({2, 8, 64}), chance.among<Size>({1, 8}), chance.among<Size>({2, 64})};
    plan.alias = {chance.one_in(3), !chance.one_in(3), chance.one_in(2)};
    // The last one, since some atomics can enter only through the first.
    if (plan.rails > 1 && chance.one_in(8)) plan.bad_rails = RailSet{1} << (plan.rails - 1);
    plan.info_delay = chance.among({0.0, 0.0, 1e-4});

    plan.habits = {.latency = chance.among({1e-6, 1e-5, 1e-4}),
                   .jitter = chance.among({0.0, 2e-5, 2e-4}),
                   .delays_one_in = chance.among<Size>({0, 0, 40}),
                   .refuses_one_in = chance.among<Size>({0, 0, 3, 20}),
                   .repeats_one_in = chance.among<Size>({0, 0, 10}),
                   .max_transfer = chance.among<Size>({2048, 1 << 30}),
                   .part_size = chance.among<Size>({200, 1000, 3000, 1 << 30}),
                   .send_buffer = chance.among<Size>({0, 4096, 4 << 20}),
                   .nic_receives = chance.among<Size>({4, 512}),
                   .first_retry = 1e-3,
                   .first_connect_retry = 5e-3,
                   .longest_retry = 0.25,
                   .connects_unseen = chance.one_in(2),
                   .reads_unasked = chance.one_in(2),
                   .needs_local_registration = chance.one_in(3),
                   .has_atomics = chance.one_in(2)};
    plan.settings.failover_seconds = chance.among({0.0, 8e-3, 8e-3, 8e-3, 3e-2});
    if (plan.settings.failover_seconds > 0) plan.habits.fails_to_connect_one_in = chance.among<Size>({0, 0, 5});
    // In a smaller queue dead links leave the others no room for a probe. Under single a rail has more links.
    if (!plan.provider.connects && plan.settings.failover_seconds > 0)
        plan.settings.queue_depth =
            std::max<Size>(plan.settings.queue_depth, plan.settings.policy == Policy::single ? 64 : 8);
    return plan;
}

// Slow cables, and PEs that are stopped: a few of them for long enough to be given up as gateways.
void plant_faults(Scheduler& scheduler, Cluster& cluster) {
    Chance& chance = scheduler.chance;
    for (std::vector<Cable>& host : cluster.cables)
        for (Cable& cable : host) cable.rate = chance.among({1e10, 1e10, 1e9, 3e7});
    for (Size left = chance.below(3); left > 0; --left) {
        Pe& pe = cluster.pes[chance.below(cluster.pes.size())];
        const Seconds length = chance.up_to(chance.one_in(4) ? 2e-2 : 3e-3);
        scheduler.at(now() + chance.up_to(1e-3), [&pe, length] { pe.stopped_until = now() + length; });
    }
}

class RandomJob {
public:
    explicit RandomJob(std::uint64_t seed) : scheduler_(seed), cluster_(scheduler_, random_blueprint(chance())) {
        scheduler_.quantum = chance().among({1e-7, 2e-6, 3e-5});
        scheduler_.shortest_turn = chance().among({2e-6, 3e-5, 3e-5, 1e-4});
        wait_rules.crowded = chance().one_in(8);
        scheduler_.naps_grow = !chance().one_in(16);
        for (const Pe& pe : cluster_.pes)
            for (Size i = 0; i < constant_words; ++i)
                pe.words()[first_constant + i] = word_of(static_cast<Size>(pe.number), i);
        cluster_.fabric.observe = [this](const Process& process) {
            for (const int pe : cluster_.hosts[static_cast<const Pe&>(process).host])
                for (WatchedContext& context : contexts_) context.history.check_order(pe);
        };
        plant_faults(scheduler_, cluster_);
        const Seconds horizon = chance().among({3e-4, 1e-3, 1e-2});
        if (cluster_.plan.settings.failover_seconds > 0)
            outages_.plan_failures(horizon);
        else if (chance().one_in(4))
            outages_.plan_pause(horizon);
    }

    Outcome run() {
        const Seconds start = now();
        cluster_.run([this](Pe& pe) { program(pe); });
        const Seconds length = now() - start;
        // Whatever is still on its way must change nothing.
        outages_.end_all();
        scheduler_.run_until([] { return false; }, 4e-3 + std::min(length, 0.25));
        for (WatchedContext& context : contexts_) context.history.check_all();
        for (const Pe& pe : cluster_.pes) {
            check_counter(pe);
            ring_.check_untouched(pe);
        }
        return {length, stage_.operations, cluster_.fabric.messages, losses_};
    }

private:
    Chance& chance() { return scheduler_.chance; }

    void program(Pe& pe) {
        std::vector<WatchedContext*> all;
        const auto watch = [&](const Context& context) {
            return all.emplace_back(&contexts_.emplace_back(WatchedContext{context, History(pe.number)}));
        };
        std::vector shared{watch(default_context)};
        if (chance().one_in(2)) shared.push_back(watch(open_context(Purpose::shared)));
        std::deque<Actor> actors;
        for (auto left = chance().among<Size>({1, 1, 2, 3}); left > 0; --left) {
            std::vector own = shared;
            if (chance().one_in(3)) own.push_back(watch(open_context(Purpose::exclusive)));
            actors.emplace_back(stage_, pe, own);
        }
        const Size bursts = 1 + chance().below(24 / cluster_.pes.size() + 1);
        std::vector<std::function<void()>> bodies;
        for (Actor& actor : actors) bodies.emplace_back([&] { actor.act(bursts); });
        if (ring_.has_laps())
            bodies.emplace_back([&, context = open_context(Purpose::shared)] { ring_.run(pe, context); });
        for (int round = 0; round < rounds_; ++round) {
            cluster_.in_threads(pe, bodies);
            pe.world->sync();
        }
        for (WatchedContext* context : all) {
            Actor::quiet(*context);
            const Network::Counts counts = pe.network->counts(*context->context.streams);
            require(counts.issued == context->far_calls && counts.completed == counts.issued, "PE ", pe.number,
                    " has counted ", counts.issued[outward], " writes and ", counts.issued[inward], " reads, but made ",
                    context->far_calls[outward], " and ", context->far_calls[inward]);
        }
        barrier(pe);
        for (const Network::RailTotals& rail : pe.network->totals()) losses_ += rail.traffic.losses;
    }

    void check_counter(const Pe& pe) {
        std::deque<std::uint64_t>& fetched = stage_.fetched[static_cast<Size>(pe.number)];
        std::sort(fetched.begin(), fetched.end());
        for (Size i = 0; i <= fetched.size(); ++i)
            require((i < fetched.size() ? fetched[i] : pe.words()[counter_word]) == i, "a fetch-and-add on PE ",
                    pe.number, " was lost or repeated");
    }

    Scheduler scheduler_;
    Cluster cluster_;
    Stage stage_{cluster_, chance(), std::vector(cluster_.pes.size(), first_free_word),
                 std::vector<std::deque<std::uint64_t>>(cluster_.pes.size())};
    std::deque<WatchedContext> contexts_;
    Outages outages_{scheduler_, cluster_};
    Ring ring_{cluster_, chance()};
    std::uint64_t losses_ = 0;
    int rounds_ = 1 + chance().one_in(3);
};

}  // namespace

Outcome run_random_job(std::uint64_t seed) { return RandomJob(seed).run(); }

}  // namespace simulator

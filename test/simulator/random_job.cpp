#include "random_job.hpp"

#include <algorithm>

#include "actor.hpp"
#include "outages.hpp"

namespace simulator {
namespace {

using namespace railshmem;
using Size = std::size_t;

// Pools and messages are mostly tiny, so that a short program reaches every limit.
Blueprint random_blueprint(Chance& chance) {
    Blueprint plan;
    plan.hosts.resize(2 + chance.one_in(3));
    for (Size& pes : plan.hosts) pes = chance.among<Size>({1, 1, 2, 4});
    plan.rails = chance.among<Size>({1, 2, 2, 3, 4});
    plan.heap_size = 8 * heap_words;
    plan.spare_workers = chance.among({0U, 1U, 2U});
    plan.gateway_patience = chance.among({1e-3, 5e-3, 1.0});

    plan.settings.policy = static_cast<Policy>(chance.below(4));
    plan.settings.batching = static_cast<Batching>(chance.below(3));
    plan.settings.stripe_size = chance.among<Size>({1024, 4096, 128 << 10});
    plan.settings.queue_depth = chance.among<Size>({2, 8, 64, 256});

    plan.provider.ordered = chance.one_in(2);
    plan.provider.offloads_rma = chance.one_in(2);
    plan.provider.atomic_actor = chance.one_in(4) ? AtomicActor::nic : AtomicActor::cpu;
    plan.provider.wakeup = chance.one_in(3) ? Wakeup::none : Wakeup::spare_queue;
    plan.provider.may_repeat_writes = chance.one_in(6);
    if (!plan.provider.ordered && plan.provider.offloads_rma)
        plan.provider.proof = chance.among({Proof::completion, Proof::counter, Proof::read, Proof::read});
    plan.provider.gathers_posts = chance.one_in(2);
    plan.provider.needs_initiator_address = chance.one_in(6);
    plan.provider.message_size = chance.among<Size>({768, 768, 1024, 8192, 32768});

    plan.capacities = {chance.among<Size>({8, 64, 1024}), chance.among<Size>({6, 16, 160}),
                       chance.among<Size>({2, 8, 64}), chance.among<Size>({1, 8}), chance.among<Size>({2, 64})};
    plan.alias = {chance.one_in(3), !chance.one_in(3), chance.one_in(2)};
    plan.card_delay = chance.among({0.0, 0.0, 1e-4});

    plan.habits = {.latency = chance.among({1e-6, 1e-5, 1e-4}),
                   .jitter = chance.among({0.0, 2e-5, 2e-4}),
                   .delays_one_in = chance.among<Size>({0, 0, 40}),
                   .refuses_one_in = chance.among<Size>({0, 0, 3, 20}),
                   .repeats_one_in = chance.among<Size>({0, 0, 10}),
                   .max_transfer = chance.among<Size>({2048, 1 << 30}),
                   .connects = chance.one_in(2),
                   .holds_buffers = chance.one_in(2),
                   .needs_local_registration = chance.one_in(3),
                   .has_atomics = chance.one_in(2)};
    // The provider's own atomics do not survive a failure, not even one that is only suspected.
    const bool has_native_atomics =
        plan.habits.has_atomics &&
        (plan.settings.batching == Batching::off ||
         (plan.settings.batching == Batching::automatic && plan.provider.atomic_actor == AtomicActor::nic));
    plan.settings.failover_seconds = has_native_atomics ? 1 : chance.among({0.0, 8e-3, 8e-3, 3e-2});
    if (plan.provider.proof == Proof::counter) plan.settings.failover_seconds = 0;
    // In a smaller queue dead links leave the others no room for a probe. Under single a rail has more links.
    if (!has_native_atomics && plan.settings.failover_seconds > 0)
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
        for (const Pe& pe : cluster_.pes)
            for (Size i = 0; i < constant_words; ++i)
                pe.words()[first_constant + i] = word_of(static_cast<Size>(pe.number), i);
        cluster_.fabric.observe = [this](const Process& process) {
            for (const int pe : cluster_.hosts[static_cast<const Pe&>(process).host])
                for (WatchedContext& context : contexts_) context.history.check_order(pe);
        };
        plant_faults(scheduler_, cluster_);
        if (const Seconds silence = cluster_.plan.settings.failover_seconds; silence > 0 && silence < 1)
            outages_.emplace(scheduler_, cluster_, chance().among({1e-4, 1e-3, 1e-2}));
    }

    Outcome run() {
        const Seconds start = now();
        cluster_.run([this](Pe& pe) { program(pe); });
        const Seconds length = now() - start;
        // Whatever is still on its way must change nothing.
        if (outages_) outages_->mend_all();
        scheduler_.run_until([] { return false; }, 4e-3 + (outages_ ? std::min(length, 0.25) : 0));
        for (WatchedContext& context : contexts_) context.history.check_all();
        for (const Pe& pe : cluster_.pes) check_counter(pe);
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
        if (chance().one_in(2)) shared.push_back(watch(open_context(Crew::Purpose::shared)));
        std::deque<Actor> actors;
        for (auto left = chance().among<Size>({1, 1, 2, 3}); left > 0; --left) {
            std::vector own = shared;
            if (chance().one_in(3)) own.push_back(watch(open_context(Crew::Purpose::exclusive)));
            actors.emplace_back(stage_, pe, own);
        }
        const Size bursts = 1 + chance().below(24 / cluster_.pes.size() + 1);
        std::vector<std::function<void()>> bodies;
        for (Actor& actor : actors) bodies.emplace_back([&] { actor.act(bursts); });
        for (int round = 0; round < rounds_; ++round) {
            cluster_.in_threads(pe, bodies);
            pe.world->sync();
        }
        for (WatchedContext* context : all) {
            Actor::quiet(*context);
            const Network::Counts counts = pe.network->counts(*context->context.channel);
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
    Stage stage_{cluster_, chance(), std::vector(cluster_.pes.size(), first_constant + constant_words),
                 std::vector<std::deque<std::uint64_t>>(cluster_.pes.size())};
    std::deque<WatchedContext> contexts_;
    std::optional<Outages> outages_;
    std::uint64_t losses_ = 0;
    int rounds_ = 1 + chance().one_in(3);
};

}  // namespace

Outcome run_random_job(std::uint64_t seed) { return RandomJob(seed).run(); }

}  // namespace simulator

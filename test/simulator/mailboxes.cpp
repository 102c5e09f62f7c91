// Mailboxes whose handlers forward, while links fail.
#include <malloc.h>

#include <iostream>

#include "cluster.hpp"
#include "collective/mailbox/mailbox.hpp"
#include "outages.hpp"
#include "scenarios.hpp"

namespace simulator {

using namespace railshmem;

namespace {

constexpr std::size_t mailbox_room = 12 << 20;

// Its members' mailboxes take the slots after the first, and what follows those.
std::unique_ptr<Mailbox> open_mailbox(const Cluster& cluster, std::size_t number, Mailbox::Owner& owner,
                                      Mailbox::Front& front, Mailbox::Handler handler) {
    Group group({0, 1, static_cast<int>(cluster.pes.size())}, cluster.node_of, static_cast<std::uint32_t>(1 + number));
    auto mailbox = std::make_unique<Mailbox>(std::move(group), owner, front, handler);
    require(mailbox->memory_size() <= mailbox_room, "a mailbox takes ", mailbox->memory_size(), " bytes");
    require(mailbox->open(3 * Slots::size + number * mailbox_room), "a mailbox cannot be opened");
    return mailbox;
}

struct Letter {
    std::uint64_t number;  // among those from its sender to its reader in its mailbox
    unsigned round;
    unsigned hops;  // that are still to come
    unsigned mailbox;
    std::uint32_t size;
};

struct Forwarding {
    struct Member {
        Forwarding* job;
        Mailbox::Owner owner{};
        std::array<Mailbox::Front, 2> fronts{};
        std::array<std::unique_ptr<Mailbox>, 2> mailboxes{};
        std::map<std::pair<int, unsigned>, std::uint64_t> sent{}, handled{};  // by PE and mailbox
        unsigned round = 0;
    };

    void send(Member& from, unsigned hops) {
        const int pe = static_cast<int>(chance.below(chance.one_in(3) ? 1 : cluster.pes.size()));
        const unsigned mailbox = chance.one_in(2);
        const auto size = static_cast<std::uint32_t>(
            chance.one_in(big_one_in) ? sizeof(Letter) + chance.below(parcel::largest_item - sizeof(Letter))
                                      : sizeof(Letter));
        std::vector item(size, static_cast<std::byte>(size));
        const Letter letter{from.sent[{pe, mailbox}]++, from.round, hops, mailbox, size};
        std::memcpy(item.data(), &letter, sizeof letter);
        ++unhandled[from.round];
        from.mailboxes[mailbox]->send(item.data(), size, pe);
    }

    static void handle(const void* items, std::size_t size, std::size_t count, int source, void* argument) {
        Member& member = *static_cast<Member*>(argument);
        Forwarding& job = *member.job;
        for (const auto* item = static_cast<const std::byte*>(items); count > 0; --count, item += size) {
            Letter letter{};
            std::memcpy(&letter, item, sizeof letter);
            require(
                letter.size == size && std::all_of(item + sizeof letter, item + size,
                                                   [&](std::byte one) { return one == static_cast<std::byte>(size); }),
                "an item is damaged");
            require(letter.number == member.handled[{source, letter.mailbox}]++,
                    "an item is lost, repeated or out of order");
            require(letter.round == member.round, "an item of round ", letter.round, " is handled in round ",
                    member.round);
            if (job.chance.one_in(40)) sleep_for(job.chance.up_to(1e-3));
            for (std::size_t left = letter.hops == 0 ? 0 : 1 + job.chance.one_in(4); left > 0; --left)
                job.send(member, letter.hops - 1);
            --job.unhandled[letter.round];
        }
    }

    void run() {
        Member member{this};
        for (const std::size_t number : {0U, 1U})
            member.mailboxes[number] =
                open_mailbox(cluster, number, member.owner, member.fronts[number], {handle, &member});
        for (; member.round < unhandled.size(); ++member.round) {
            for (auto left = chance.among<std::size_t>({0, 1, 3, 30}); left > 0; --left) {
                send(member, chance.among({0U, 1U, 2U, 6U}));
                if (chance.one_in(8)) member.mailboxes[0]->poll();
            }
            member.mailboxes[member.round % 2]->drain();
            require(unhandled[member.round] == 0, "a drain has ended with ", unhandled[member.round], " items left");
        }
        for (const auto& mailbox : member.mailboxes) mailbox->close();
    }

    Cluster& cluster;
    Chance& chance;
    std::size_t big_one_in = chance.among<std::size_t>({0, 3, 30});
    std::array<long, 3> unhandled{};  // by round
};

}  // namespace

void forward_items(std::uint64_t seed) {
    Scheduler scheduler(seed);
    Chance& chance = scheduler.chance;
    scheduler.naps_grow = true;
    scheduler.shortest_turn = 3e-5;
    Blueprint plan;
    plan.hosts.resize(1 + chance.below(3));
    for (std::size_t& pes : plan.hosts) pes = chance.among<std::size_t>({1, 2, 3, 4});
    plan.rails = 2;
    plan.scratch_size = 3 * Slots::size + 2 * mailbox_room;
    plan.provider = provider_row(chance.among({"tcp", "verbs", "tcp;ofi_rxm"}));
    plan.settings.policy = static_cast<Policy>(chance.below(4));
    plan.settings.failover_seconds = 8e-3;
    plan.gateway_timeout = 5e-3;
    plan.habits = {.jitter = 1e-4,
                   .delays_one_in = 20,
                   .repeats_one_in = 10,
                   .first_retry = 1e-3,
                   .first_connect_retry = 5e-3,
                   .longest_retry = 0.25};
    Cluster cluster(scheduler, plan);
    Outages outages(scheduler, cluster);
    outages.plan_failures(5e-3);
    Forwarding job{cluster, chance};
    cluster.run([&](Pe& /*pe*/) { job.run(); });
}

// Every PE sends so many words to others at random.
void mailbox_memory(std::size_t hosts, std::size_t pes_per_host, std::size_t items) {
    Scheduler scheduler(1);
    scheduler.naps_grow = true;
    scheduler.shortest_turn = 1e-3;
    wait_rules.crowded = true;
    Blueprint plan;
    plan.hosts.assign(hosts, pes_per_host);
    plan.scratch_size = 3 * Slots::size + mailbox_room;
    plan.settings.timeout_seconds = 0;
    Cluster cluster(scheduler, plan);
    const std::size_t pes = cluster.pes.size();
    const auto allocated = [] { return mallinfo2().uordblks + mallinfo2().hblkhd; };
    std::size_t handled = 0;
    std::size_t tables = 0;
    std::size_t channels = 0;
    const auto count = [](const void*, std::size_t, std::size_t more, int, void* total) {
        *static_cast<std::size_t*>(total) += more;
    };  // NOLINT(readability-named-parameter)
    const std::size_t before = allocated();
    cluster.run([&](Pe& pe) {
        Mailbox::Owner owner;
        Mailbox::Front front;
        const auto mailbox = open_mailbox(cluster, 0, owner, front, {count, &handled});
        if (tables == 0) tables = (allocated() - before) / pes;
        channels = mailbox->memory_size();
        barrier(pe);
        for (std::uint64_t item = 0; item < items; ++item)
            mailbox->send(&item, sizeof item, static_cast<int>(scheduler.chance.below(pes)));
        mailbox->drain();
    });
    require(handled == pes * items, "of ", pes * items, " items ", handled, " were handled");
    std::cout << pes << " PEs on " << hosts << " hosts. For each PE: " << size_text(tables) << " of tables and links, "
              << size_text(channels) << " of slots at most, and " << size_text(2 * hosts * parcel::usual_size)
              << " of buffers at most\n";
}

}  // namespace simulator

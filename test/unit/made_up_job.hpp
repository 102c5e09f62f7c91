// A job on the simulator's fabric and clock, with no threads: the test says who polls, and when. PE 0 has a host to
// itself, and the others share one.
#pragma once

#include "../simulator/fabric.hpp"
#include "made_up_node.hpp"
#include "network/issue.hpp"
#include "network/network.hpp"
#include "unit.hpp"

namespace railshmem {

struct JobShape {
    int pes = 2;
    std::size_t rails = 1;
    const char* provider = "tcp";
    std::vector<const char*> variables{};  // the policy is round-robin unless they set it
    simulator::Habits habits{};
    Capacities capacities{};
};

class MadeUpJob : public Directory {
public:
    struct Pe : simulator::Process {
        std::deque<simulator::Nic> nics;
        std::unique_ptr<Network> network;
        StreamSet* streams = nullptr;
        bool polls = true;
        bool is_published = true;
    };
    struct Heard {
        MessageHeader header;
        std::vector<std::byte> payload;
    };

    explicit MadeUpJob(JobShape shape = {});

    [[nodiscard]] bool is_at_hand(int pe) const override { return pes.at(pe).is_published; }
    [[nodiscard]] PeerInfo info(int pe) const override { return pes.at(pe).network->info(); }
    [[nodiscard]] RailSet bad_rails(int /*pe*/) const override { return 0; }

    Worker& worker(int pe = 0);
    Link& link(int from, int to, std::uint8_t rail = 0);
    std::uint64_t& word(int pe, std::size_t offset = 0) { return nodes_[pe > 0].word(std::max(pe - 1, 0), offset); }

    // PE 0's. They never wait, and the test fails if there is no room. `put` returns the request that it became.
    StreamSet& streams() { return scheduler.process = &pes.front(), *pes[0].streams; }
    Request& put(int pe, std::size_t offset, const void* source, std::size_t size);
    void put_word(int pe, std::size_t offset, std::uint64_t value) { put(pe, offset, &value, sizeof value); }
    Ticket get(int pe, std::size_t offset, void* destination, std::size_t size);
    void add(int pe, std::size_t offset, std::uint64_t* result = nullptr);
    void fence() { network::fence(streams()); }
    void quiet();

    // Time passes, and the PEs that poll do so. The test fails if the condition is not met in a minute.
    Seconds run_until(const std::function<bool()>& is_done);
    void run(Seconds length);
    // Opens all links between PE 0 and the others.
    void connect();
    // The messages that reach a PE within a millisecond. Its worker does not see them.
    std::vector<Heard> intercept(int pe);
    // Drops PE 0's packets of at least that size on the rail, both ways, until `mend`.
    void block(std::size_t rail, std::size_t least_size = 0);
    void mend() { fabric.blocks = {}; }

    simulator::Scheduler scheduler{1};
    simulator::Fabric fabric;
    Settings settings;
    std::vector<std::string> told;  // to the user, by PE 0

private:
    Ticket issued(issue::Result result);

    std::array<MadeUpNode, 2> nodes_;
    std::array<std::vector<simulator::Cable>, 2> cables_;

public:
    std::deque<Pe> pes;
};

}  // namespace railshmem

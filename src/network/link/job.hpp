// What all workers of a PE know of the job, and are built from.
#pragma once

#include <atomic>
#include <functional>

#include "base/error.hpp"
#include "base/settings.hpp"
#include "network/link/link.hpp"
#include "network/link/nodes.hpp"

namespace railshmem {

// A PE's main worker has number 0, and only its rails are published.
constexpr unsigned max_workers = 17;

// The sizes of a worker's pools. What is never used costs no memory, unless the provider pins it.
struct Capacities {
    std::size_t requests = 8192;
    std::size_t buffers = 640;  // for batches and for copies of a put's source
    std::size_t replies = 128;
    std::size_t bounces = 64;
    std::size_t runs = 128;
};

struct Setup {
    const Settings& settings;
    const Provider& provider;
    std::vector<const Nic*> nics;  // one for each rail
    Segments segments;
    unsigned local_rank = 0;
    unsigned spare_workers = 0;
    std::uint64_t seed = 0;
    Capacities capacities{};
};

// Our host's neighbours among the hosts that watch one another.
struct HostRing {
    struct Host {
        std::string name;
        std::vector<int> pes;
    };

    std::size_t hosts = 1;
    bool is_first = true;
    Host next{};
    Host previous{};
    Location call_word{};  // in the scratch segment
};

// Only its stage changes once the workers run.
struct Job {
    // Failures are sought at start-up, and expected at the end, where other PEs vanish.
    enum class Stage : std::uint8_t { starting, running, ending };

    [[nodiscard]] Stage stage() const { return static_cast<Stage>(load_word(&stage_number)); }
    void enter(Stage next) { store_word(&stage_number, static_cast<std::uint8_t>(next)); }
    [[nodiscard]] bool is_running() const { return stage() == Stage::running; }

    // "PE 3 on host1"
    [[nodiscard]] std::string describe(int pe) const { return concat("PE ", pe, " on ", directory.info(pe).host); }
    [[nodiscard]] const std::string& nic_of(const Link& link) const { return info.rails[link.rails.local].nic; }

    // These end the job, unless failures are to be expected.
    void fail_on(const Link& link, const std::string& reason, const char* advice = usual_advice) const {
        if (!is_running()) return;
        check_host();
        fail("a transfer to ", describe(link.peer->pe), " failed on rail ", nic_of(link), " of provider ",
             info.provider, ": ", reason, ". ", advice);
    }
    void fail_on(std::size_t rail, const std::string& reason) const {
        if (!is_running()) return;
        check_host();
        fail("NIC ", info.rails[rail].nic, " reports an error: ", reason, ". FI_LOG_LEVEL=warn tells more.");
    }
    static constexpr const char* usual_advice =
        "That PE may have ended; look for an earlier message, or check the link.";

    int me;
    int pes;
    const Directory& directory;
    PeerInfo info;
    Seconds gateway_timeout = 0.5;  // how long one may be silent before we try another
    Nodes nodes{};
    HostRing ring{};
    Seconds failover = 0;  // the silence that a link is allowed; 0 if there is no failover
    IsRouted is_routed{};
    void (*tell)(const std::string& line) = write_line;
    std::function<void()> check_host = [] {};  // ends the job if it finds a cause here, which the rails could not name
    bool has_one_actor = false;                // atomics must enter each PE through one rail
    std::size_t largest_whole = SIZE_MAX;      // a longer put or get is cut into batches
    std::uint8_t stage_number = 0;
};

}  // namespace railshmem

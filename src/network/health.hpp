// How a PE's rails and links are doing, for oshtop.
#pragma once

#include "base/wait_report.hpp"

namespace railshmem {

struct Health {
    struct Rail {
        std::string nic;
        std::uint64_t bytes = 0;  // that the PE has sent and fetched
        std::uint64_t failures = 0;
        double rate = 0;  // in bytes a second, of late

        void fields(auto& visit) { visit(nic, bytes, failures, rate); }
    };
    // A link that is out of use.
    struct BadLink {
        int pe;
        std::uint8_t local_rail;
        std::uint8_t remote_rail;
        bool is_slow;
    };

    std::vector<Rail> rails;
    std::vector<BadLink> bad_links;  // a few for each rail
    Awaited oldest_work;             // that which has been unanswered for longest
    Seconds unanswered = 0;

    void fields(auto& visit) { visit(rails, bad_links, oldest_work, unanswered); }
};

}  // namespace railshmem

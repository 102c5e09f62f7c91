// What this PE's rails have carried.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "base/ip_address.hpp"

namespace railshmem {

// The counts are of what this PE started: a batch or a stripe is one operation.
struct RailReport {
    std::string nic;
    std::string provider;
    IpAddress address;
    bool transmits;  // assigned to this PE, not merely open
    bool is_bad;     // left out at start-up
    std::uint64_t operations;
    std::uint64_t bytes_sent;
    std::uint64_t bytes_fetched;
    std::uint64_t native_puts;  // completed, by the NIC's own counters
    std::uint64_t native_gets;
    std::uint64_t links_down;  // to a NIC of another host, at present
    std::uint64_t failures;
    std::uint64_t returns;
    std::uint64_t slowdowns;
    double seconds_paused;
};

// None before init, or in a job with no network.
std::vector<RailReport> rail_reports();

// The table of SHMEM_STATS.
void print_statistics();

}  // namespace railshmem

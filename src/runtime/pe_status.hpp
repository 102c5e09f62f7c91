// What a PE says of itself, for oshtop.
#pragma once

#include "network/health.hpp"

namespace railshmem {

// All times are on the clock of its host.
struct PeStatus {
    std::string host;
    std::int64_t process = 0;
    Seconds written = 0;  // 0 if all that is known is its host
    Seconds read = 0;     // by the PE that passed it on
    Seconds last_call = 0;
    double calls_per_second = 0;
    std::string routine{};  // that it called last
    unsigned threads = 0;   // that have called the library
    std::uint64_t heap_in_use = 0;
    std::vector<WaitReport> waits{};
    Health health{};

    void fields(auto& visit) {
        visit(host, process, written, read, last_call, calls_per_second, routine, threads, heap_in_use, waits, health);
    }
};

}  // namespace railshmem

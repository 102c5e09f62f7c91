// What one PE tells PE 0 of its run.
#pragma once

#include <string>

#include "profile/recorder.hpp"

namespace railshmem::profile {

struct Place {
    std::string routine;
    std::string file;
    std::string function;
    int line = 0;

    auto operator<=>(const Place&) const = default;
    // Such as "solver.c:42", or the function where there is no line.
    [[nodiscard]] std::string text() const { return line > 0 ? file + ':' + std::to_string(line) : function; }
};

struct Cost {
    std::uint64_t calls = 0;
    std::uint64_t bytes = 0;
    Nanoseconds time = 0;
    std::uint64_t lone_puts = 0;

    Cost& operator+=(const Cost& more) {
        return *this = {calls + more.calls, bytes + more.bytes, time + more.time, lone_puts + more.lone_puts};
    }
};

struct Summary {
    struct Entry {
        Place place;
        Kind kind{};
        Cost cost;
    };
    struct Target {
        std::uint64_t first_pe;
        std::uint64_t calls;
        std::uint64_t bytes;
    };
    struct Rail {
        std::string name;
        std::uint64_t sent = 0;
        std::uint64_t fetched = 0;
    };

    static Summary of_this_pe();
    [[nodiscard]] std::string packed();
    static Summary unpacked(std::string_view bytes);

    std::string host;
    std::string cpus;  // such as "0-3"
    bool has_one_core = false;
    int threads = 1;  // of the program's that did work
    Nanoseconds elapsed = 0;
    std::vector<Entry> entries;
    std::vector<Target> targets;
    std::vector<Rail> rails;
    std::vector<Event> events;  // whose sites count among the entries
};

}  // namespace railshmem::profile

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
    // Symmetric words have the numbers of shmemx_describe_address.
    struct Lock {
        std::uint64_t word;
        std::uint64_t entry;
        Nanoseconds waited;
        Nanoseconds held;
    };
    struct Signal {
        std::uint64_t word;
        std::uint64_t pe_or_entry;  // the target of a send, or the line of a wait
        Nanoseconds end;
        Nanoseconds length;
    };

    static Summary of_this_pe();
    [[nodiscard]] std::string packed();
    // No bytes give that of a PE which did nothing.
    static Summary unpacked(std::string_view bytes);

    std::string host;
    std::string cpus;  // such as "0-3"
    bool has_one_core = false;
    int threads = 1;  // of the program's that did work
    Nanoseconds elapsed = 0;
    std::vector<Entry> entries;
    std::vector<Target> targets;
    std::vector<RailHistory> rails;
    std::vector<std::pair<std::uint64_t, std::string>> words;  // the names of locks and of awaited signals
    std::vector<Lock> locks;
    std::vector<Signal> sends;
    std::vector<Signal> waits;
    std::vector<Event> events;  // whose sites count among the entries
};

}  // namespace railshmem::profile

// The whole job's profile, as PE 0 puts it together.
#pragma once

#include <map>

#include "profile/causes.hpp"

namespace railshmem::profile {

// One line of the program, on all PEs that came by.
struct Line {
    struct Extreme {
        Nanoseconds time;
        int pe;
    };

    [[nodiscard]] Nanoseconds mean() const { return total.time / pes; }

    Place place;
    Kind kind{};
    Cost total{};
    int pes = 0;
    Extreme least{INT64_MAX, 0};
    Extreme most{-1, 0};
};

struct Pe {
    std::string host;
    std::string cpus;
    bool has_one_core;
    int threads;
    Nanoseconds in_library;
    Nanoseconds in_barriers;  // and other collectives
    std::uint64_t barriers;
    std::vector<Summary::Target> targets;
};

// Among PEs, or among hosts in a large job. A get counts for the PE that asked.
struct Matrix {
    static constexpr std::size_t widest = 64;

    struct Cell {
        std::uint64_t calls = 0;
        std::uint64_t bytes = 0;
    };

    const char* unit;
    std::vector<std::string> labels;
    std::vector<std::vector<Cell>> cells;  // by caller, then target
};

// The PE that waits least in barriers is the one that the others wait for.
struct Latecomer {
    int pe = -1;            // negative if no two PEs met
    Nanoseconds delay = 0;  // how much longer the median PE waited
};

// One NIC, for all PEs of its host.
struct Rail {
    [[nodiscard]] double peak() const { return *std::max_element(rates.begin(), rates.end()); }

    std::string name;
    std::vector<double> rates;  // in bytes a second, over equal parts of the run
    std::uint64_t sent = 0;
    std::uint64_t fetched = 0;
    std::uint64_t failures = 0;
    std::uint64_t slowdowns = 0;
    Nanoseconds paused = 0;  // on the PE where that is longest
    Nanoseconds first_incident = INT64_MAX;
};

struct Finding {
    const char* kind;
    std::string place;  // empty if it has none
    std::string text;
    std::string remedy;
};

class Analysis {
public:
    // For each PE in order, and then `conclude`.
    void add(const Summary& summary);
    void conclude();

    std::string program;
    Nanoseconds elapsed = 0;
    Nanoseconds in_library = 0;  // of all PEs together
    std::vector<Pe> pes;
    std::vector<Line> lines;                                    // the costliest first
    std::map<std::pair<std::string, std::string>, Rail> rails;  // by host and name
    Matrix matrix{};
    Latecomer latecomer;
    std::vector<Causes::Lock> locks;
    std::vector<Causes::Sender> senders;
    std::vector<Finding> findings;

private:
    void add_rail(const std::string& host, const RailHistory& history);
    void fold_traffic();
    void find_latecomer();

    std::map<Place, Line> by_place_;
    Causes causes_;
    Nanoseconds first_elapsed_ = 0;  // that of PE 0
};

std::vector<Finding> findings_in(const Analysis& analysis);

// For people, such as "1.25 ms", "3.1 MB" and "12,000".
std::string time_text(Nanoseconds time);
std::string bytes_text(std::uint64_t bytes);
std::string rate_text(double bytes_per_second);
std::string count_text(std::uint64_t count);

}  // namespace railshmem::profile

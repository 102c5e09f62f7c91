// The environment variables. One table in settings.cpp declares, parses, prints and documents them all.
#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace railshmem {

enum class Policy { single, round_robin, random, adaptive };
enum class Batching { automatic, on, off, all };
enum class Checking { off, on, strict, races };
// The program was built with -fsanitize=shmem.
inline constinit bool is_instrumented = false;

std::string_view name_of(Policy policy);

// Throws Error, with the accepted names, if the text names no policy.
Policy parse_policy(std::string_view text);

struct PortRange {
    unsigned first = 0;  // 0 leaves the choice to the system
    unsigned last = 0;
};

// One variable as this process sees it.
struct Variable {
    std::string name;
    std::string accepts;        // such as "on or off"
    std::string meaning;        // whole sentences
    std::string default_value;  // as one would type it; empty if there is none
    std::string value;          // as it was typed, or the default
    std::string origin;         // the name that it was set under, or "default"
};

struct Settings {
    bool print_version = false;
    bool print_info = false;
    bool debug = false;
    std::optional<std::size_t> heap_size;
    std::optional<std::size_t> device_heap_size;
    std::vector<std::string> providers;  // shell patterns; none match everything
    std::vector<std::string> fabrics;
    std::vector<std::string> domains;
    PortRange ports;
    Policy policy = Policy::single;
    bool disable_multirail = false;
    std::size_t stripe_size = 0;
    std::size_t queue_depth = 0;
    Batching batching = Batching::automatic;
    double timeout_seconds = 0;
    double failover_seconds = 0;  // 0 if it is off
    bool disable_shared_memory = false;
    bool print_statistics = false;
    double stall_seconds = 0;
    Checking checking = Checking::off;
    std::optional<std::size_t> check_seed;
    bool dumps_core = false;
    bool wants_profile = false;

    std::vector<Variable> variables;
    std::vector<std::string> hints;  // one for each SHMEM_ variable that looks like a misspelling

    // Reads a null-terminated list of NAME=VALUE, such as environ. Throws Error for a bad value.
    static Settings read(const char* const* environment);

    // What SHMEM_INFO prints.
    [[nodiscard]] std::string help() const;
};

}  // namespace railshmem

// oshinfo's options, and its three reports. Each report throws Error if it has bad news.
#pragma once

#include <iostream>
#include <optional>
#include <string>
#include <vector>

#include "base/settings.hpp"

namespace railshmem {

enum class RankOrder { block, cyclic };
enum class Binding { core, package, none };

struct Options {
    bool verbose = false;
    bool json = false;
    bool several_hosts = true;
    std::vector<std::string> providers;
    std::vector<std::string> addresses;

    int plan = 0;  // the number of PEs
    std::optional<Policy> policy;
    RankOrder placement = RankOrder::block;
    Binding binding = Binding::core;
    std::optional<std::string> topology;

    bool environment = false;
    bool mdoc = false;
};

inline void print_warnings(const std::vector<std::string>& warnings) {
    for (const std::string& warning : warnings) std::cerr << "oshinfo: warning: " << warning << '\n';
}

void print_interfaces(const Options& options, const Settings& settings);
void print_plan(const Options& options, const Settings& settings);
void print_settings(const Options& options, const Settings& settings);

}  // namespace railshmem

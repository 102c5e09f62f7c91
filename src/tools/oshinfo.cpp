// oshinfo's command line.
#include "tools/oshinfo.hpp"

#include <getopt.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <cstdlib>
#include <iostream>
#include <set>

#include "base/error.hpp"
#include "base/output.hpp"
#include "config.h"

namespace railshmem {
namespace {

constexpr int usage_status = 2;
constexpr int most_pes = 65536;  // PMIx counts local ranks in 16 bits

constexpr const char* usage = R"(Usage: oshinfo [--verbose] [--provider LIST] [--address LIST] [--one-host] [--json]
       oshinfo --plan N [--policy NAME] [--placement NAME] [--bind NAME] [--topology FILE] [--one-host] [--json]
       oshinfo --env [--verbose | --json | --mdoc]

Shows which NICs a job will use, and why not the others. It obeys the same SHMEM_ variables as the job.

  -v, --verbose         list every provider's view of each NIC, with its capabilities and the reason for a rejection
  -p, --provider LIST   show only these providers (shell patterns, separated by commas)
  -a, --address LIST    show only these addresses (shell patterns, or subnets such as 10.1.0.0/16)
      --one-host        choose for a job on this host alone, not for one on several hosts
  -j, --json            print JSON

      --plan N          draw the machine, with the NICs that each of N PEs would send on
      --policy NAME     single, round-robin, random or adaptive (default: as SHMEM_OFI_TX_POLICY)
      --placement NAME  give each package a block of ranks (block, the default), or one rank in turn (cyclic)
      --bind NAME       bind each PE to a core (the default), to its package, or not at all (none)
      --topology FILE   plan for the machine in an hwloc export, made by: lstopo FILE.xml

  -e, --env             list every setting, with its value and origin; --verbose explains each
      --mdoc            describe the settings as an mdoc list, for a man page

  -h, --help            print this help
  -V, --version         print the version
)";

enum Flag {
    verbose = 'v',
    provider = 'p',
    address = 'a',
    json = 'j',
    env = 'e',
    help = 'h',
    version = 'V',
    one_host = 256,
    plan,
    policy,
    placement,
    bind,
    topology,
    mdoc
};

constexpr std::array flags{option{"verbose", no_argument, nullptr, verbose},
                           option{"provider", required_argument, nullptr, provider},
                           option{"address", required_argument, nullptr, address},
                           option{"one-host", no_argument, nullptr, one_host},
                           option{"json", no_argument, nullptr, json},
                           option{"plan", required_argument, nullptr, plan},
                           option{"policy", required_argument, nullptr, policy},
                           option{"placement", required_argument, nullptr, placement},
                           option{"bind", required_argument, nullptr, bind},
                           option{"topology", required_argument, nullptr, topology},
                           option{"env", no_argument, nullptr, env},
                           option{"mdoc", no_argument, nullptr, mdoc},
                           option{"help", no_argument, nullptr, help},
                           option{"version", no_argument, nullptr, version},
                           option{}};

// The names are in the order of the enumeration.
template <class Choice>
Choice choice(const char* flag, const char* typed, const std::vector<std::string>& names) {
    const auto found = std::find(names.begin(), names.end(), lowered(trimmed(typed)));
    if (found == names.end()) throw Error(flag, " is \"", typed, "\", but it accepts one of: ", joined(names), '.');
    return static_cast<Choice>(found - names.begin());
}

int pe_count(const char* typed) {
    const std::string_view text = trimmed(typed);
    int count = 0;
    const char* end = std::from_chars(text.data(), text.data() + text.size(), count).ptr;
    if (end != text.data() + text.size() || count < 1 || count > most_pes)
        throw Error("--plan is \"", typed, "\", but it accepts a number of PEs from 1 to ", most_pes, '.');
    return count;
}

// An option that the chosen report would ignore is more likely a mistake than a wish.
void check_combination(const std::set<int>& given) {
    const auto [report, allowed] = [&]() -> std::pair<const char*, std::set<int>> {
        if (given.contains(plan)) return {"--plan", {plan, policy, placement, bind, topology, one_host, json}};
        if (given.contains(env) && given.contains(mdoc)) return {"--env --mdoc", {env, mdoc}};
        if (given.contains(env)) return {"--env", {env, verbose, json}};
        return {nullptr, {verbose, provider, address, one_host, json}};
    }();
    for (const option& flag : flags) {
        if (!given.contains(flag.val) || allowed.contains(flag.val)) continue;
        if (report) throw Error("--", flag.name, " does not go with ", report, '.');
        throw Error("--", flag.name, " needs ", flag.val == mdoc ? "--env." : "--plan N.");
    }
}

void append(std::vector<std::string>& patterns, const char* list) {
    for (std::string& pattern : split_list(list)) patterns.push_back(std::move(pattern));
}

[[noreturn]] void refuse_usage() {
    std::cerr << "Try 'oshinfo --help'.\n";
    std::exit(usage_status);
}

Options parse(int count, char** arguments) try {
    Options options;
    std::set<int> given;
    for (int flag = 0; (flag = getopt_long(count, arguments, "vp:a:jehV", flags.data(), nullptr)) != -1;) {
        given.insert(flag);
        switch (flag) {
            case verbose: options.verbose = true; break;
            case provider: append(options.providers, optarg); break;
            case address: append(options.addresses, optarg); break;
            case one_host: options.several_hosts = false; break;
            case json: options.json = true; break;
            case plan: options.plan = pe_count(optarg); break;
            case policy: options.policy = parse_policy(optarg); break;
            case placement: options.placement = choice<RankOrder>("--placement", optarg, {"block", "cyclic"}); break;
            case bind: options.binding = choice<Binding>("--bind", optarg, {"core", "package", "none"}); break;
            case topology: options.topology = optarg; break;
            case env: options.environment = true; break;
            case mdoc: options.mdoc = true; break;
            case help: std::cout << usage; std::exit(EXIT_SUCCESS);
            case version: std::cout << "oshinfo (" PACKAGE_NAME ") " PACKAGE_VERSION "\n"; std::exit(EXIT_SUCCESS);
            default: refuse_usage();  // getopt has said what is wrong.
        }
    }
    if (optind < count) throw Error("unexpected argument \"", arguments[optind], "\".");
    check_combination(given);
    return options;
} catch (const Error& error) {
    std::cerr << "oshinfo: " << error.what() << '\n';
    refuse_usage();
}

void run(const Options& options) {
    // A man page must not depend on the environment of whoever builds it.
    const char* const no_variables = nullptr;
    const Settings settings = Settings::read(options.mdoc ? &no_variables : environ);
    print_warnings(settings.hints);
    (options.environment ? print_settings : options.plan ? print_plan : print_interfaces)(options, settings);
    if (!std::cout.flush()) throw Error("cannot write the output: ", system_error_text());
}

}  // namespace
}  // namespace railshmem

int main(int count, char** arguments) try {
    railshmem::run(railshmem::parse(count, arguments));
    return EXIT_SUCCESS;
} catch (const std::exception& error) {
    std::cerr << "oshinfo: " << error.what() << '\n';
    return EXIT_FAILURE;
}

// oshinfo's list of interfaces.
#include <arpa/inet.h>

#include <algorithm>
#include <charconv>
#include <iostream>

#include "base/error.hpp"
#include "base/output.hpp"
#include "fabric/discovery.hpp"
#include "network/inventory.hpp"
#include "tools/oshinfo.hpp"

namespace railshmem {
namespace {

using Shown = std::vector<const Candidate*>;

// Takes a subnet such as 10.1.0.0/16, or one address in any of its spellings.
std::optional<IpAddress> parse_subnet(const std::string& text) {
    const std::size_t slash = text.find('/');
    IpAddress subnet;
    subnet.size = text.find(':') == std::string::npos ? 4 : 16;
    subnet.prefix_bits = 8 * subnet.size;
    const bool parsed =
        inet_pton(subnet.size == 4 ? AF_INET : AF_INET6, text.substr(0, slash).c_str(), subnet.bytes.data()) == 1;
    if (slash == std::string::npos) return parsed ? std::optional(subnet) : std::nullopt;
    const auto [end, error] = std::from_chars(&text[slash + 1], text.data() + text.size(), subnet.prefix_bits);
    if (!parsed || error != std::errc{} || *end != '\0' || subnet.prefix_bits > 8 * subnet.size)
        throw Error("--address has \"", text, "\", which is not a subnet such as 10.1.0.0/16.");
    return subnet;
}

bool matches_address(const std::vector<std::string>& patterns, IpAddress address) {
    address.prefix_bits = 8 * address.size;
    return patterns.empty() || std::any_of(patterns.begin(), patterns.end(), [&](const std::string& pattern) {
               const auto subnet = parse_subnet(pattern);
               return subnet ? subnet->same_subnet(address) : matches({pattern}, address_text(address));
           });
}

// Several providers list each interface. This keeps the view that came closest to being used.
Shown best_views(const Shown& all) {
    Shown best;
    for (const Candidate* candidate : all) {
        const auto known = std::find_if(best.begin(), best.end(), [&](const Candidate* other) {
            return other->nic.name == candidate->nic.name && other->nic.address == candidate->nic.address;
        });
        if (known == best.end())
            best.push_back(candidate);
        else if ((*known)->verdict < candidate->verdict)
            *known = candidate;
    }
    return best;
}

std::string link_text(LinkState link) {
    return link == LinkState::unknown ? "" : link == LinkState::up ? "up" : "down";
}

std::vector<std::string> capabilities(const Details& details) {
    std::vector<std::string> names;
    if (details.rma) names.emplace_back("RMA");
    if (details.atomics) names.emplace_back("atomics");
    if (details.messages) names.emplace_back("messages");
    if (details.blocking_waits) names.emplace_back("blocking waits");
    return names;
}

void print_details(const Candidate& candidate, const Details& details) {
    const auto known = [](const std::string& text) { return text.empty() ? "unknown" : text; };
    if (!candidate.reason.empty()) std::cout << "    not used: " << candidate.reason << '\n';
    std::cout << "    fabric " << known(candidate.nic.fabric) << ", PCI address " << known(details.pci) << ", driver "
              << known(candidate.nic.driver) << "\n    capabilities: " << known(joined(capabilities(details)))
              << "\n    largest message "
              << (details.max_message_size >= SIZE_MAX / 2 ? "unlimited" : size_text(details.max_message_size))
              << ", largest inject " << size_text(details.inject_size) << '\n';
}

void print_table(const Shown& shown, const Topology& topology, bool verbose) {
    std::vector<std::vector<std::string>> rows{{"PROVIDER", "DEVICE", "ADDRESS", "SPEED", "LINK", "NUMA", "USED"}};
    for (const Candidate* candidate : shown) {
        const Nic& nic = candidate->nic;
        const Details details = details_of(nic, topology);
        rows.push_back({nic.provider, nic.name, details.address,
                        nic.bits_per_second ? concat(static_cast<double>(nic.bits_per_second) / 1e9, " Gbit/s") : "",
                        link_text(nic.link), details.numa_node ? concat(*details.numa_node) : "",
                        candidate->verdict == Verdict::used ? "yes" : "no"});
    }
    const std::vector<std::string> lines = table_lines(rows);
    for (std::size_t i = 0; i < lines.size(); ++i) {
        std::cout << lines[i] << '\n';
        if (verbose && i > 0) print_details(*shown[i - 1], details_of(shown[i - 1]->nic, topology));
    }
}

std::string json_of(const Candidate& candidate, const Details& details) {
    const Nic& nic = candidate.nic;
    return json::object({{"provider", json::string(nic.provider)},
                         {"device", json::string(nic.name)},
                         {"fabric", json::string(nic.fabric)},
                         {"address", json::string_or_null(details.address)},
                         {"bits_per_second", nic.bits_per_second ? concat(nic.bits_per_second) : "null"},
                         {"link", json::string_or_null(link_text(nic.link))},
                         {"numa_node", details.numa_node ? concat(*details.numa_node) : "null"},
                         {"pci_address", json::string_or_null(details.pci)},
                         {"driver", json::string_or_null(nic.driver)},
                         {"capabilities", json::strings(capabilities(details))},
                         {"max_message_size", concat(details.max_message_size)},
                         {"inject_size", concat(details.inject_size)},
                         {"used", json::boolean(candidate.verdict == Verdict::used)},
                         {"reason", json::string_or_null(candidate.reason)}});
}

}  // namespace

void print_interfaces(const Options& options, const Settings& settings) {
    const Survey found = survey_host(settings, options.several_hosts);
    const Topology topology = Topology::of_this_host();
    Shown shown;
    for (const Candidate& candidate : found.candidates)
        if (matches_address(options.addresses, candidate.nic.address) &&
            matches_provider(options.providers, candidate.nic))
            shown.push_back(&candidate);

    if (options.json) {
        std::vector<std::string> items;
        for (const Candidate* candidate : shown)
            items.push_back(json_of(*candidate, details_of(candidate->nic, topology)));
        std::cout << json::object({{"interfaces", json::lines(items)},
                                   {"warnings", json::strings(found.warnings)},
                                   {"error", json::string_or_null(found.failure)}})
                  << '\n';
    } else if (!shown.empty()) {
        print_table(options.verbose ? shown : best_views(shown), topology, options.verbose);
    }
    print_warnings(found.warnings);
    if (!found.failure.empty()) throw Error("", found.failure);
    if (shown.empty()) throw Error("no interface matches --provider and --address. oshinfo --verbose lists them all.");
}

}  // namespace railshmem

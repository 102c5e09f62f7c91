#include "base/settings.hpp"

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <map>

#include "base/error.hpp"
#include "config.h"

namespace railshmem {
namespace {

// Parsers get trimmed text in lower case, and return nothing for text that they do not accept.

constexpr std::array<std::string_view, 4> policy_names{"single", "round-robin", "random", "adaptive"};
constexpr const char* policy_choices = "single, round-robin, random or adaptive";

std::optional<Policy> policy(std::string_view text) {
    const auto letters = [](std::string_view name) {
        std::string result(name);
        std::erase_if(result, [](char c) { return c == '-' || c == '_' || c == ' '; });
        return result;
    };
    for (std::size_t i = 0; i < policy_names.size(); ++i)
        if (letters(text) == letters(policy_names[i])) return static_cast<Policy>(i);
    return {};
}

std::optional<bool> on_or_off(std::string_view text) {
    for (const char* word : {"1", "on", "yes", "true", "y"})
        if (text == word) return true;
    for (const char* word : {"0", "off", "no", "false", "n"})
        if (text == word) return false;
    return {};
}

std::optional<Batching> batching(std::string_view text) {
    if (text == "all") return Batching::all;
    if (text == "auto") return Batching::automatic;
    if (const auto on = on_or_off(text)) return *on ? Batching::on : Batching::off;
    return {};
}

std::optional<Checking> checking(std::string_view text) {
    if (text == "strict") return Checking::strict;
    if (text == "races") return Checking::races;
    if (const auto on = on_or_off(text)) return *on ? Checking::on : Checking::off;
    return {};
}

std::optional<bool> anything(std::string_view /*text*/) { return true; }

std::optional<std::vector<std::string>> patterns(std::string_view text) { return split_list(text); }

// Takes a finite number that is not negative off the front of the text.
std::optional<double> take_number(std::string_view& text) {
    double number = 0;
    const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
    if (error != std::errc{} || !std::isfinite(number) || std::signbit(number)) return {};
    text = trimmed(text.substr(static_cast<std::size_t>(end - text.data())));
    return number;
}

template <std::size_t least, std::size_t most>
std::optional<std::size_t> size(std::string_view text) {
    auto number = take_number(text);
    if (!number) return {};
    if (!text.empty() && text != "b") {
        const std::size_t power = std::string_view("kmgt").find(text[0]);
        if (power == std::string_view::npos) return {};
        number = std::ldexp(*number, 10 * static_cast<int>(power + 1));
    }
    number = std::ceil(*number);
    if (*number < least || *number > most) return {};
    return static_cast<std::size_t>(*number);
}

std::optional<double> seconds(std::string_view text) {
    const auto number = take_number(text);
    if (!number || *number > 1e9 || !(text.empty() || text == "s")) return {};
    return number;
}

std::optional<double> silence(std::string_view text) {
    if (const auto number = seconds(text)) return *number == 0 || *number >= 0.01 ? number : std::nullopt;
    if (const auto on = on_or_off(text)) return *on ? 1 : 0;
    return {};
}

std::optional<PortRange> port_range(std::string_view text) {
    const std::size_t dash = text.find_first_of("-:");
    const auto first = size<1, 65535>(trimmed(text.substr(0, dash)));
    const auto last = dash == std::string_view::npos ? first : size<1, 65535>(trimmed(text.substr(dash + 1)));
    if (!first || !last || *first > *last) return {};
    return PortRange{static_cast<unsigned>(*first), static_cast<unsigned>(*last)};
}

template <auto member, auto parse>
bool into(Settings& settings, std::string_view text) {
    const auto value = parse(text);
    if (value) settings.*member = *value;  // NOLINT(bugprone-optional-value-conversion): for some members only
    return value.has_value();
}

struct Row {
    const char* name;
    const char* old_name;
    const char* default_value;
    const char* accepts;
    bool (*parse)(Settings&, std::string_view);
    const char* meaning;
};

constexpr const char* any_value = "any value";
constexpr const char* switch_values = "on or off (also 1, 0, yes, no, true, false)";
constexpr const char* pattern_values = "shell patterns, separated by commas";
constexpr const char* second_values = "a number of seconds, such as 30 or 0.5";

constexpr std::array table{
    Row{"SHMEM_SYMMETRIC_SIZE", "SMA_SYMMETRIC_SIZE", "", "a size such as 512M or 1.5G (K, M, G, T), up to 4T",
        into<&Settings::heap_size, size<0, 1ULL << 42>>,
        "The size of each PE's symmetric heap. When unset, it is the PE's share of its host's memory and at least 2G, "
        "which is used only once it is touched. Where the provider pins the heap it is 1.125G, or less if the host, "
        "the "
        "cgroup or ulimit -l would not allow that."},
    Row{"SHMEM_DEVICE_SIZE", nullptr, "", "a size such as 512M or 1.5G (K, M, G, T), up to 4T",
        into<&Settings::device_heap_size, size<0, 1ULL << 42>>,
        "The size of each PE's symmetric heap in GPU memory, which is made by the first allocation with "
        "SHMEMX_MALLOC_DEVICE. When unset, it is 1.125G, or the size of that allocation if it is larger. Setting it "
        "also "
        "tells shmem_init to prepare the NICs for GPU memory; 0 tells it not to."},
    Row{"SHMEM_VERSION", "SMA_VERSION", "", any_value, into<&Settings::print_version, anything>,
        "Print the library's version at start-up."},
    Row{"SHMEM_INFO", "SMA_INFO", "", any_value, into<&Settings::print_info, anything>,
        "Print this list of variables, with their values, at start-up."},
    Row{"SHMEM_DEBUG", "SMA_DEBUG", "", any_value, into<&Settings::debug, anything>,
        "Each PE prints its host, heap and NICs at start-up."},
    Row{"SHMEM_OFI_PROVIDER", nullptr, "", pattern_values, into<&Settings::providers, patterns>,
        "Use only libfabric providers with these names, such as verbs* or tcp. A name such as verbs;ofi_rxm selects "
        "that provider without rxm where it can; ofi_rxm asks for rxm itself."},
    Row{"SHMEM_OFI_FABRIC", nullptr, "", pattern_values, into<&Settings::fabrics, patterns>,
        "Use only these fabrics. On IP networks a fabric is a subnet, such as 10.1.0.0/16."},
    Row{"SHMEM_OFI_DOMAIN", nullptr, "", pattern_values, into<&Settings::domains, patterns>,
        "Use only NICs with these names, such as ib* or eth1,eth2."},
    Row{"SHMEM_OFI_PORTS", nullptr, "", "a range of ports, such as 20000-20099", into<&Settings::ports, port_range>,
        "Listen only on these ports, on providers with IP addresses. Each NIC needs one for every PE of its host, and "
        "more where the provider has no connections. "
        "When unset, the system chooses."},
    Row{"SHMEM_OFI_TX_POLICY", nullptr, RAILSHMEM_DEFAULT_POLICY, policy_choices, into<&Settings::policy, policy>,
        "How a PE picks the NIC for each operation. The default is chosen when the library is configured."},
    Row{"SHMEM_OFI_DISABLE_MULTIRAIL", nullptr, "off", switch_values, into<&Settings::disable_multirail, on_or_off>,
        "Every PE uses the first NIC of its host."},
    Row{"SHMEM_OFI_STRIPE_SIZE", nullptr, "128K", "a size from 1K to 1G",
        into<&Settings::stripe_size, size<1 << 10, 1 << 30>>,
        "A larger transfer is cut into stripes of this size, and the policy picks a NIC for each. "
        "Stripes grow when a link has much data in flight."},
    Row{"SHMEM_OFI_CQ_DEPTH", nullptr, "256", "a number from 2 to 65536", into<&Settings::queue_depth, size<2, 65536>>,
        "The depth of each rail's completion queue, which limits the operations in flight on it."},
    Row{"SHMEM_OFI_BATCH", nullptr, "auto", "auto, on, off or all", into<&Settings::batching, batching>,
        "Whether small operations are packed into messages that the target applies. With auto they are on providers "
        "that need the target's CPU anyway, and inside SHMEM_CTX_SESSION_BATCH sessions. Atomics always travel in "
        "messages on tcp, net and verbs, and where a provider lacks them. With all, transfers of every size do too, "
        "which is slower, but lets a job on cxi or efa outlive any link's failure."},
    Row{"SHMEM_OFI_TIMEOUT", nullptr, "300", second_values, into<&Settings::timeout_seconds, seconds>,
        "End the job when operations toward a PE make no progress for this long, or when a host does not answer for "
        "this long while any PE waits. 0 means no limit, as under a debugger."},
    Row{"SHMEM_OFI_FAILOVER", nullptr, "1", "a number of seconds from 0.01 on, or off",
        into<&Settings::failover_seconds, silence>,
        "How long a link may be silent, while another to the same PE answers, before its work moves to the others. "
        "On providers other than tcp, net and verbs, only batches are sure to move. With off, a link that fails ends "
        "the job."},
    Row{"SHMEM_DISABLE_SHARED_MEMORY", nullptr, "off", switch_values, into<&Settings::disable_shared_memory, on_or_off>,
        "PEs of one host talk through the fabric."},
    Row{"SHMEM_STATS", nullptr, "off", switch_values, into<&Settings::print_statistics, on_or_off>,
        "Each PE prints the operations and bytes that it started on each NIC when it finalizes."},
    Row{"SHMEM_STALL_REPORT", nullptr, "0", second_values, into<&Settings::stall_seconds, seconds>,
        "A PE that has been blocked for this long says in which routine, and what it waits for. 0 means never."},
    Row{"SHMEM_CHECK", nullptr, "off", "off, on, strict or races", into<&Settings::checking, checking>,
        "With on, each access to a heap must lie within one live block, and all PEs of a collective or an allocation "
        "must call the same routine with matching arguments. With strict, operations also take effect as late and as "
        "far out of order as the standard allows. With races, accesses that nothing orders are reported too. When "
        "unset it is off, or races in a program built with -fsanitize=shmem. All PEs must have the same value."},
    Row{"SHMEM_CHECK_SEED", nullptr, "", "a whole number up to 999999999",
        into<&Settings::check_seed, size<0, 999'999'999>>,
        "Seeds the delays of SHMEM_CHECK=strict. When unset, one is drawn. PE 0 prints it."},
    Row{"SHMEM_CORE", nullptr, "off", switch_values, into<&Settings::dumps_core, on_or_off>,
        "A core file holds the used part of the heap, and an error ends its PE with SIGABRT, which leaves one."},
    Row{"SHMEM_PROFILE", nullptr, "", "a file's name, ending in .html or .json",
        into<&Settings::wants_profile, anything>,
        "Where PE 0 writes the profile. It needs librailshmem-profile.so in LD_PRELOAD; oshrun --profile sets both."},
    Row{"SHMEM_TRACE", nullptr, "", "a file's name", into<&Settings::wants_profile, anything>,
        "Where PE 0 writes a timeline for Perfetto. It needs the same library; oshrun --trace sets both."},
};

// Other runtimes' variables share the prefix, so only a near miss is worth a word.
std::optional<std::string> hint_for(std::string_view name) {
    const std::string typed = lowered(name);
    if (!typed.starts_with("shmem_") || name == "SHMEM_CC" || name == "SHMEM_CXX") return {};
    const auto distance = [&](const Row& row) {
        std::string known = lowered(row.name);
        const std::size_t whole = edit_distance(typed, known);
        return known.starts_with("shmem_ofi_") ? std::min(whole, edit_distance(typed, known.erase(6, 4))) : whole;
    };
    const Row& nearest = *std::min_element(table.begin(), table.end(),
                                           [&](const Row& a, const Row& b) { return distance(a) < distance(b); });
    if (name == nearest.name || distance(nearest) > (typed.size() > 16 ? 3U : 2U)) return {};
    return concat(name, " is not a setting and has no effect. Did you mean ", nearest.name, '?');
}

}  // namespace

std::string_view name_of(Policy policy) { return policy_names.at(static_cast<std::size_t>(policy)); }

Policy parse_policy(std::string_view text) {
    if (const auto parsed = policy(lowered(trimmed(text)))) return *parsed;
    throw Error("\"", text, "\" is not a policy. Use ", policy_choices, '.');
}

Settings Settings::read(const char* const* environment) {
    Settings settings;
    std::map<std::string_view, std::string_view> given;
    for (; *environment; ++environment) {
        const std::string_view entry = *environment;
        const std::size_t equals = entry.find('=');
        if (equals == std::string_view::npos) continue;
        given.emplace(entry.substr(0, equals), entry.substr(equals + 1));
        if (auto hint = hint_for(entry.substr(0, equals))) settings.hints.push_back(std::move(*hint));
    }
    for (const Row& row : table) {
        Variable variable{row.name, row.accepts, row.meaning, row.default_value, row.default_value, "default"};
        bool has_value = !variable.value.empty();
        for (const char* name : {row.old_name, row.name}) {
            const auto found = name ? given.find(name) : given.end();
            // Scripts often export a variable that they leave empty, which asks for the default.
            if (found == given.end() || (row.accepts != any_value && trimmed(found->second).empty())) continue;
            variable.value = found->second;
            variable.origin = name;
            has_value = true;
        }
        if (has_value && !row.parse(settings, lowered(trimmed(variable.value))))
            throw Error("", variable.origin, " is \"", variable.value, "\", but it accepts ", row.accepts, '.');
        settings.variables.push_back(std::move(variable));
    }
    if (is_instrumented && trimmed(given["SHMEM_CHECK"]).empty()) settings.checking = Checking::races;
    return settings;
}

std::string Settings::help() const {
    std::string text;
    for (const Variable& variable : variables)
        text += concat(variable.name, '=', variable.value, variable.origin == "default" ? " (default)" : "",
                       "\n    Accepts ", variable.accepts, ".\n    ", variable.meaning, '\n');
    return text;
}

}  // namespace railshmem

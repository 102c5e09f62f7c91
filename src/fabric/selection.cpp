#include "fabric/selection.hpp"

#include <algorithm>
#include <set>
#include <utility>

#include "base/text.hpp"
#include "fabric/listing.hpp"
#include "fabric/providers.hpp"
#include "fabric/shared_subnets.hpp"

namespace railshmem {
namespace {

using Candidates = std::vector<Candidate>;

bool is_used(const Candidate& candidate) { return candidate.verdict == Verdict::used; }

template <class Test>
bool any_used(const Candidates& candidates, Test test) {
    return std::any_of(candidates.begin(), candidates.end(),
                       [&](const Candidate& each) { return is_used(each) && test(each.nic); });
}

// Rejects those that are still in use and fail the test.
template <class Test>
void keep(Candidates& candidates, Verdict verdict, const std::string& reason, Test passes) {
    for (Candidate& candidate : candidates) {
        if (!is_used(candidate) || passes(candidate.nic)) continue;
        candidate.verdict = verdict;
        candidate.reason = reason;
    }
}

bool fits(std::string_view patterns, const std::string& name) {
    return !patterns.empty() && matches(split_list(std::string(patterns)), name);
}

bool has_address_of(const Nic& nic, const Nic& other) {
    return provider_row(nic.provider).confuses_names && nic.provider == other.provider && nic.address.is_ip() &&
           nic.address == other.address && nic.name != other.name && nic.name.starts_with(other.name);
}

void reject_unfit(Candidates& all, const Settings& settings, bool several_hosts) {
    keep(all, Verdict::provider_filter, "SHMEM_OFI_PROVIDER does not match its provider",
         [&](const Nic& nic) { return matches_provider(settings.providers, nic); });
    for (Candidate& each : all) {
        if (!is_used(each) || each.nic.defect.empty()) continue;
        each.verdict = Verdict::defective;
        each.reason = concat("provider ", each.nic.provider, ' ', each.nic.defect);
    }
    keep(all, Verdict::not_named, "its provider is used only if SHMEM_OFI_PROVIDER names it",
         [&](const Nic& nic) { return !provider_row(nic.provider).only_if_named || !settings.providers.empty(); });
    keep(all, Verdict::not_named,
         "its provider is slow on this fabric, and is used there only if SHMEM_OFI_PROVIDER names it",
         [&](const Nic& nic) {
             return !fits(provider_row(nic.provider).slow_fabrics, nic.fabric) || !settings.providers.empty();
         });
    keep(all, Verdict::fabric_filter, "SHMEM_OFI_FABRIC does not match its fabric",
         [&](const Nic& nic) { return matches(settings.fabrics, nic.fabric); });
    keep(all, Verdict::domain_filter, "SHMEM_OFI_DOMAIN does not match its name",
         [&](const Nic& nic) { return matches(settings.domains, nic.name); });
    const auto is_view = [](const Nic& nic) { return fits(provider_row(nic.provider).other_views, nic.name); };
    keep(all, Verdict::unreachable, "it is another view of a NIC that has a name of its own", [&](const Nic& nic) {
        return !is_view(nic) || std::none_of(all.begin(), all.end(), [&](const Candidate& other) {
            return other.nic.provider == nic.provider && !is_view(other.nic);
        });
    });
    std::set<std::string> confused;
    for (const Candidate& one : all)
        for (const Candidate& other : all)
            if (has_address_of(one.nic, other.nic)) confused.insert(one.nic.name);
    keep(all, Verdict::unreachable,
         "libfabric gives it the address of a NIC with a shorter name; 1.20 and later do not",
         [&](const Nic& nic) { return !provider_row(nic.provider).confuses_names || !confused.contains(nic.name); });
    keep(all, Verdict::unreachable, "its address is link-local",
         [](const Nic& nic) { return !is_link_local(nic.address); });
    if (several_hosts) {
        keep(all, Verdict::unreachable, "loopback cannot reach other hosts",
             [](const Nic& nic) { return !is_loopback(nic.address); });
        keep(all, Verdict::unreachable, "its provider cannot reach other hosts", [](const Nic& nic) {
            return ((nic.info->caps | nic.info->domain_attr->caps) & (FI_LOCAL_COMM | FI_REMOTE_COMM)) != FI_LOCAL_COMM;
        });
    }
    keep(all, Verdict::link_down, "its link is down", [](const Nic& nic) { return nic.link != LinkState::down; });
}

std::string with_rxm(const std::string& provider) { return provider + ";ofi_rxm"; }

// A job has one provider, so a NIC whose connected endpoints will not do takes all to rxm. It would otherwise be idle.
std::string serving_all(const Candidates& all, const std::string& provider) {
    const auto needs_rxm = [&](const Nic& nic) {
        return nic.provider == with_rxm(provider) &&
               !any_used(all, [&](const Nic& other) { return other.provider == provider && other.name == nic.name; });
    };
    return provider_row(provider).connects && any_used(all, needs_rxm) ? with_rxm(provider) : provider;
}

// Leaves one entry for each NIC. Those with an IP address are all of one family; InfiniBand may have none.
void reject_redundant(Candidates& all) {
    for (const int size : {4, 16}) {
        const auto in_family = [&](const Nic& nic) { return nic.address.size == size; };
        if (!any_used(all, in_family)) continue;
        keep(all, Verdict::redundant, size == 4 ? "IPv4 is preferred" : "IPv6 is preferred", [&](const Nic& nic) {
            const auto is_its_own = [&](const Nic& other) { return other.name == nic.name && in_family(other); };
            return in_family(nic) || (!nic.address.is_ip() && !any_used(all, is_its_own));
        });
    }
    std::set<std::string> seen;
    keep(all, Verdict::redundant, "the same NIC is used under another address",
         [&](const Nic& nic) { return seen.insert(nic.address.is_ip() ? device_of(nic.name) : nic.name).second; });
}

// A bridge, such as one for containers, reports a speed that no cable stands behind.
void rank(Candidates& all) {
    std::uint64_t fastest = 0;
    for (const Candidate& each : all)
        if (is_used(each) && !each.nic.bridge) fastest = std::max(fastest, each.nic.bits_per_second);
    for (Candidate& each : all) {
        Nic& nic = each.nic;
        nic.merit.speed = nic.bits_per_second > 0 && !nic.bridge ? nic.bits_per_second : fastest;
        if (nic.bridge) nic.merit.is_dedicated = false;
    }
}

void keep_only_the_best(Candidates& all, const std::string& reason) {
    const Nic* best = nullptr;
    for (const Candidate& each : all)
        if (is_used(each) && (!best || each.nic.merit > best->merit)) best = &each.nic;
    keep(all, Verdict::redundant, reason, [&](const Nic& nic) { return &nic == best; });
}

// Those that are down, but would be used if they were not.
void mark_standby(Candidates& all, const Nic& used, bool filtered) {
    std::set<std::string> seen;
    for (Candidate& each : all)
        each.is_standby = each.verdict == Verdict::link_down && each.nic.provider == used.provider &&
                          used.address.is_ip() && each.nic.address.size == used.address.size &&
                          (filtered || !each.nic.bridge) && seen.insert(device_of(each.nic.name)).second;
}

void warn_of_shared_subnets(Survey& result, std::vector<HostInterface> interfaces) {
    std::erase_if(interfaces, [&](const HostInterface& interface) {
        return !any_used(result.candidates, [&](const Nic& nic) { return nic.address == interface.address; });
    });
    if (std::string advice = advice_on_shared_subnets(interfaces, host_name()); !advice.empty())
        result.warnings.push_back(std::move(advice));
}

// The distinct texts, in order, of the candidates that got at least as far as the test.
template <class Text>
std::string list_of(const Candidates& candidates, Verdict reached, std::string_view separator, Text text_of) {
    std::vector<std::string> texts;
    for (const Candidate& candidate : candidates) {
        std::string text = text_of(candidate);
        if (candidate.verdict >= reached && std::find(texts.begin(), texts.end(), text) == texts.end())
            texts.push_back(std::move(text));
    }
    return joined(texts, separator);
}

// Those that came closest to being used tell what to change.
std::string explain_failure(const Candidates& all, const Settings& settings, bool several_hosts) {
    if (all.empty()) return "libfabric lists no provider. Check FI_PROVIDER, and what fi_info prints.";
    const Verdict closest = std::max_element(all.begin(), all.end(), [](const Candidate& a, const Candidate& b) {
                                return a.verdict < b.verdict;
                            })->verdict;
    const auto no_match = [&](const char* variable, const std::vector<std::string>& patterns, const char* kind,
                              std::string Nic::* name) {
        return concat(variable, " is \"", joined(patterns, ","), "\", which matches no ", kind, ". This host has: ",
                      list_of(all, closest, ", ", [&](const Candidate& each) { return each.nic.*name; }), '.');
    };
    switch (closest) {
        case Verdict::provider_filter:
            return no_match("SHMEM_OFI_PROVIDER", settings.providers, "provider", &Nic::provider);
        case Verdict::fabric_filter: return no_match("SHMEM_OFI_FABRIC", settings.fabrics, "fabric", &Nic::fabric);
        case Verdict::domain_filter: return no_match("SHMEM_OFI_DOMAIN", settings.domains, "NIC", &Nic::name);
        case Verdict::defective:
            return concat(
                list_of(all, closest, "; ", [](const Candidate& each) { return each.reason; }),
                ". Allow another provider in SHMEM_OFI_PROVIDER and FI_PROVIDER; oshinfo --verbose lists them.");
        default:
            return concat("no NIC can serve a job on ", several_hosts ? "several hosts" : "this host", " (",
                          list_of(all, std::min(closest, Verdict::unreachable), "; ",
                                  [](const Candidate& each) { return concat(each.nic.name, ": ", each.reason); }),
                          "). Bring a NIC up, or change SHMEM_OFI_DOMAIN, SHMEM_OFI_FABRIC or SHMEM_OFI_PROVIDER; "
                          "oshinfo --verbose lists the NICs.");
    }
}

// A preferred provider's links count too: without them the job falls back to a slower network.
void warn_of_down_links(Survey& result, const Provider& chosen, bool filtered) {
    std::set<std::string> seen;
    for (const auto& [nic, verdict, reason, is_standby] : result.candidates) {
        // An idle bridge, such as docker0, is down on most machines.
        if (verdict != Verdict::link_down || &provider_row(nic.provider) > &chosen || (nic.bridge && !filtered))
            continue;
        if (seen.insert(nic.name).second)
            result.warnings.push_back(concat("NIC ", nic.name, " is left out: ", reason, '.'));
    }
}

}  // namespace

bool names_nics(const Settings& settings) { return !settings.domains.empty() || !settings.fabrics.empty(); }

bool matches_provider(const std::vector<std::string>& patterns, const Nic& nic) {
    std::string layers = nic.info ? nic.info->fabric_attr->prov_name : "";
    std::replace(layers.begin(), layers.end(), ';', ',');
    std::vector<std::string> names = split_list(layers);
    names.push_back(nic.provider);
    // Job scripts name these providers with the layer that most libraries need above them. We do its work ourselves.
    const auto names_layered_form = [&](const std::string& pattern) {
        return pattern.find(';') != std::string::npos && matches({pattern}, with_rxm(nic.provider));
    };
    if (provider_row(nic.provider).connects && std::any_of(patterns.begin(), patterns.end(), names_layered_form))
        return true;
    return std::any_of(names.begin(), names.end(), [&](const std::string& name) { return matches(patterns, name); });
}

Survey survey(const Listing& listing, const Settings& settings, bool several_hosts) {
    Survey result;
    Candidates& all = result.candidates;
    for (Nic& nic : nics_in(listing)) all.push_back({std::move(nic)});

    reject_unfit(all, settings, several_hosts);
    const auto best = std::find_if(all.begin(), all.end(), is_used);
    if (best == all.end()) {
        result.failure = explain_failure(all, settings, several_hosts);
        return result;
    }
    const std::string provider = serving_all(all, best->nic.provider);
    const Provider& row = provider_row(provider);
    keep(all, Verdict::other_provider, concat("provider ", provider, " is preferred"),
         [&](const Nic& nic) { return nic.provider == provider; });

    const bool filtered = names_nics(settings);
    const auto loopback = [](const Nic& nic) { return is_loopback(nic.address); };
    if (!filtered && any_used(all, loopback))
        keep(all, Verdict::redundant, "a job on one host needs only loopback", loopback);
    else
        warn_of_down_links(result, row, filtered);
    reject_redundant(all);
    if (!filtered) rank(all);
    if (settings.disable_multirail)
        keep_only_the_best(all, "SHMEM_OFI_DISABLE_MULTIRAIL keeps only the first NIC");
    else if (row.picks_own_nic)
        keep_only_the_best(all, "its provider picks one NIC for each process, whichever is opened");
    else if (several_hosts)
        mark_standby(all, std::find_if(all.begin(), all.end(), is_used)->nic, filtered);
    if (several_hosts && row.sockets_per_link > 0) warn_of_shared_subnets(result, listing.interfaces);

    if (row.pci_since && listing.library_version >= row.pci_since &&
        !any_used(all, [](const Nic& nic) { return nic.pci.has_value(); }))
        result.warnings.push_back(concat("provider ", provider,
                                         " reports no PCI addresses, so PEs may use NICs that are far from them. Check "
                                         "the NICs' driver and libfabric."));
    return result;
}

}  // namespace railshmem

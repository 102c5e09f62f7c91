// Chooses one provider and its NICs from a listing, and says why not the others. Pure: it asks libfabric nothing.
#pragma once

#include <string>
#include <vector>

#include "base/settings.hpp"
#include "fabric/nic.hpp"

namespace railshmem {

struct Listing;

// The tests that a NIC goes through, in order. Its verdict is the first that it fails.
enum class Verdict {
    provider_filter,
    defective,
    not_named,
    fabric_filter,
    domain_filter,
    unreachable,
    link_down,
    other_provider,
    redundant,
    used,
};

struct Candidate {
    Nic nic;
    Verdict verdict = Verdict::used;
    std::string reason = {};  // empty if it is used
    bool is_standby = false;  // it is down, and would be used if it came up
};

struct Survey {
    std::vector<Candidate> candidates;  // in the order of nics_in()
    std::vector<std::string> warnings;
    std::string failure;  // the cause and the remedy, if no NIC is used
};

Survey survey(const Listing& listing, const Settings& settings, bool several_hosts);

// Whether the user has chosen the NICs, so that we need not.
bool names_nics(const Settings& settings);

// Whether one of the patterns matches the NIC's provider or one of its layers: verbs finds verbs;ofi_rxm.
bool matches_provider(const std::vector<std::string>& patterns, const Nic& nic);

}  // namespace railshmem

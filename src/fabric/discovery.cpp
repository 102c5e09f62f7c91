#include "fabric/discovery.hpp"

#include <rdma/fi_errno.h>

#include <algorithm>
#include <new>

#include "base/error.hpp"
#include "base/sanitizer.hpp"
#include "base/thread.hpp"
#include "fabric/listing.hpp"

namespace railshmem {
namespace {

Info ask_libfabric(const fi_info* hints) {
    // A newer version than the loaded library's is refused, and an older one turns features off.
    const auto version = std::min<std::uint32_t>(FI_VERSION(FI_MAJOR_VERSION, FI_MINOR_VERSION), fi_version());
    const ForeignLeaks leaks;
    const BlockedSignals signals;
    fi_info* list = nullptr;
    const int status = fi_getinfo(version, nullptr, nullptr, 0, hints, &list);
    if (status != 0 && status != -FI_ENODATA) throw Error("fi_getinfo failed: ", fi_strerror(-status));
    return Info(status == 0 ? list : nullptr);
}

// No ordering is asked for: it would hide efa, opx and rxm's atomics, and slow cxi down.
Info offered_with(fi_ep_type endpoints, std::uint64_t more_capabilities) {
    const Info hints(fi_allocinfo());
    if (!hints) throw std::bad_alloc();
    hints->caps = message_capabilities | rma_capabilities | more_capabilities;
    hints->mode = handled_modes;
    hints->ep_attr->type = endpoints;
    if (endpoints == FI_EP_MSG) {
        hints->ep_attr->rx_ctx_cnt = FI_SHARED_CONTEXT;
        hints->domain_attr->cq_data_size = sizeof(std::uint32_t);
    } else {
        hints->tx_attr->op_flags = FI_DELIVERY_COMPLETE;
        hints->domain_attr->av_type = FI_AV_TABLE;
    }
    hints->domain_attr->mr_mode = handled_memory_modes | (more_capabilities & FI_HMEM ? FI_MR_HMEM : 0);
    hints->domain_attr->threading = FI_THREAD_DOMAIN;
    hints->domain_attr->data_progress = FI_PROGRESS_MANUAL;
    hints->domain_attr->resource_mgmt = FI_RM_ENABLED;
    return ask_libfabric(hints.get());
}

Selection used_in(Survey found, bool with_standby = false) {
    Selection selection{nullptr, {}, std::move(found.warnings)};
    for (Candidate& candidate : found.candidates)
        if (candidate.verdict == Verdict::used || (with_standby && candidate.is_standby))
            selection.nics.push_back(std::move(candidate.nic));
    if (!selection.nics.empty()) selection.provider = &provider_row(selection.nics[0].provider);
    return selection;
}

// Providers have atomics only if asked, and asking hides those that have none. So there are two questions for datagram
// endpoints, but hardware that answers the first spares us the second.
Listing list_offers(const Settings& settings, bool several_hosts) {
    set_provider_defaults();
    Listing listing{{}, nullptr, host_interfaces(), fi_version()};
    const auto is_choice = [](const HostInterface& one) {
        return !is_loopback(one.address) && !is_link_local(one.address);
    };
    if (several_hosts && !names_nics(settings) &&
        std::count_if(listing.interfaces.begin(), listing.interfaces.end(), is_choice) > 1)
        mark_management(listing.interfaces);
    listing.offered.push_back(offered_with(FI_EP_MSG, 0));
    listing.offered.push_back(offered_with(FI_EP_RDM, FI_ATOMIC));
    const Provider* best = used_in(survey(listing, settings, several_hosts)).provider;
    if (!best || !best->pci_since) listing.offered.push_back(offered_with(FI_EP_RDM, 0));
    return listing;
}

Survey survey_everything(Listing listing, const Settings& settings, bool several_hosts) {
    listing.everything = ask_libfabric(nullptr);
    return survey(listing, settings, several_hosts);
}

// Takes the new entries if all NICs have one, and returns whether they have.
bool ask_again(Selection& selection, std::uint64_t more_capabilities) {
    Listing listing;
    const fi_info& chosen = *selection.nics.front().info;
    listing.offered.push_back(offered_with(chosen.ep_attr->type, more_capabilities | (chosen.caps & FI_ATOMIC)));
    std::vector<Nic> able = nics_in(listing);
    std::vector<Info> entries;
    for (const Nic& nic : selection.nics) {
        const auto same = std::find_if(able.begin(), able.end(), [&](const Nic& other) {
            return other.provider == nic.provider && other.name == nic.name &&
                   other.address.bytes == nic.address.bytes && other.defect.empty() &&
                   (other.info->caps & more_capabilities) == more_capabilities;
        });
        if (same == able.end()) return false;
        entries.push_back(std::move(same->info));
    }
    for (std::size_t i = 0; i < entries.size(); ++i) selection.nics[i].info = std::move(entries[i]);
    return true;
}

}  // namespace

Selection select_nics(const Settings& settings, bool several_hosts, bool with_standby) {
    Listing listing = list_offers(settings, several_hosts);
    Selection selection = used_in(survey(listing, settings, several_hosts), with_standby);
    if (selection.nics.empty()) throw Error("", survey_everything(std::move(listing), settings, several_hosts).failure);
    // Each connection otherwise has buffers of its own. But the variable hides the devices that cannot share them.
    if (const char* name = "FI_OFI_RXM_USE_SRX"; selection.provider->may_share_receives && !std::getenv(name)) {
        setenv(name, "1", 0);
        if (!ask_again(selection, 0)) unsetenv(name);
    }
    return selection;
}

void ask_for_device_memory(Selection& selection) { ask_again(selection, FI_HMEM); }

Survey survey_host(const Settings& settings, bool several_hosts) {
    Listing listing = list_offers(settings, several_hosts);
    if (listing.offered.size() == 2) listing.offered.push_back(offered_with(FI_EP_RDM, 0));
    return survey_everything(std::move(listing), settings, several_hosts);
}

}  // namespace railshmem

// The strict fabric: a libfabric provider for tests, which takes the liberties that the man pages allow and aborts
// when their rules are broken. docs/providers.md describes it. This file answers fi_getinfo.
#include <rdma/fabric.h>
#include <rdma/providers/fi_prov.h>

#include <cstdlib>

#include "domain.hpp"

namespace strict {
namespace {

constexpr std::uint64_t transmit_modifiers = FI_SEND | FI_READ | FI_WRITE;
constexpr std::uint64_t receive_modifiers = FI_RECV | FI_REMOTE_READ | FI_REMOTE_WRITE;
constexpr std::uint64_t modifiers = transmit_modifiers | receive_modifiers;
constexpr std::uint64_t reach = FI_LOCAL_COMM | FI_REMOTE_COMM;

std::uint64_t offered_capabilities() {
    return FI_MSG | FI_RMA | (profile().atomics != Atomics::none ? FI_ATOMIC : 0) |
           (profile().reaches_devices ? FI_HMEM : 0) | modifiers | reach;
}

bool matches(const char* wanted, const char* name) { return !wanted || std::strcmp(wanted, name) == 0; }

bool can_meet(const fi_info& hints) {
    const Profile& rules = profile();
    const fi_domain_attr& domain = *hints.domain_attr;
    const char* provider = hints.fabric_attr->prov_name;
    return (!provider || !rules.core || std::string_view(provider).starts_with(rules.core)) &&
           (hints.ep_attr->type == FI_EP_UNSPEC || hints.ep_attr->type == FI_EP_RDM) &&
           (hints.addr_format == FI_FORMAT_UNSPEC || hints.addr_format == FI_SOCKADDR_IN) &&
           (hints.caps & ~offered_capabilities()) == 0 && (rules.mode & ~hints.mode) == 0 &&
           (!(hints.caps & FI_HMEM) || domain.mr_mode & FI_MR_HMEM) && (rules.needed_mr_mode & ~domain.mr_mode) == 0 &&
           domain.data_progress != FI_PROGRESS_AUTO &&
           ((hints.tx_attr->msg_order | hints.rx_attr->msg_order) & ~rules.orders) == 0 &&
           hints.tx_attr->inject_size == 0 && hints.tx_attr->size <= rules.queue_size &&
           hints.rx_attr->size <= rules.queue_size && hints.ep_attr->max_msg_size <= rules.transfer_size;
}

// One real interface, with what the hints ask for and no more.
Info describe(const fi_info& real, const fi_info& hints) {
    const Profile& rules = profile();
    Info info(fi_allocinfo());
    info->caps = hints.caps != 0 ? hints.caps : offered_capabilities();
    if (!(info->caps & modifiers)) info->caps |= modifiers;
    info->caps = (info->caps & ~reach) | (real.caps & reach);
    info->mode = info->tx_attr->mode = info->rx_attr->mode = rules.mode;
    info->addr_format = rules.has_ip_address ? FI_SOCKADDR_IN : FI_ADDR_CXI;
    info->src_addrlen = real.src_addrlen;
    info->src_addr = std::memcpy(std::malloc(real.src_addrlen), real.src_addr, real.src_addrlen);

    info->tx_attr->caps = info->caps & ~receive_modifiers;
    info->rx_attr->caps = info->caps & ~transmit_modifiers;
    info->tx_attr->op_flags = hints.tx_attr->op_flags;
    info->tx_attr->msg_order = hints.tx_attr->msg_order;
    info->rx_attr->msg_order = hints.rx_attr->msg_order;
    info->tx_attr->size = rules.queue_size;
    info->rx_attr->size = rules.is_efa ? 8192 : rules.queue_size;
    info->tx_attr->inject_size = rules.inject_size;
    info->tx_attr->iov_limit = info->tx_attr->rma_iov_limit = info->rx_attr->iov_limit = 1;

    info->ep_attr->type = FI_EP_RDM;
    info->ep_attr->max_msg_size = rules.transfer_size;
    info->ep_attr->tx_ctx_cnt = info->ep_attr->rx_ctx_cnt = 1;

    fi_domain_attr& domain = *info->domain_attr;
    domain.name = strdup(real.domain_attr->name);
    domain.caps = info->caps & reach;
    domain.threading = hints.domain_attr->threading != FI_THREAD_UNSPEC ? hints.domain_attr->threading : FI_THREAD_SAFE;
    domain.control_progress = domain.data_progress = FI_PROGRESS_MANUAL;
    domain.resource_mgmt = FI_RM_ENABLED;
    domain.av_type = hints.domain_attr->av_type;
    domain.mr_mode = rules.needed_mr_mode | (rules.optional_mr_mode & hints.domain_attr->mr_mode) |
                     (info->caps & FI_HMEM ? FI_MR_HMEM : 0);
    domain.mr_key_size = rules.key_size;
    domain.mr_cnt = rules.regions;
    domain.ep_cnt = rules.endpoints;
    domain.cntr_cnt = rules.counters;
    domain.mr_iov_limit = domain.cq_cnt = domain.tx_ctx_cnt = domain.rx_ctx_cnt = 1;

    info->fabric_attr->name = strdup(rules.fabric ? rules.fabric : real.fabric_attr->name);
    // libfabric appends our own name, and sends fi_fabric to the last name in the list.
    if (rules.core) info->fabric_attr->prov_name = strdup(rules.core);
    return info;
}

int get_info(std::uint32_t, const char* node, const char* service, std::uint64_t, const fi_info* given, fi_info** out) {
    // A caller may leave out the hints, or any part of them.
    const Info blank(fi_allocinfo());
    blank->mode = profile().mode;
    blank->domain_attr->mr_mode = profile().needed_mr_mode;
    fi_info hints = given ? *given : *blank;
    if (!hints.tx_attr) hints.tx_attr = blank->tx_attr;
    if (!hints.rx_attr) hints.rx_attr = blank->rx_attr;
    if (!hints.ep_attr) hints.ep_attr = blank->ep_attr;
    if (!hints.domain_attr) hints.domain_attr = blank->domain_attr;
    if (!hints.fabric_attr) hints.fabric_attr = blank->fabric_attr;
    if (node || service || !can_meet(hints) || is_hidden() || fails("fi_getinfo")) return -FI_ENODATA;

    *out = nullptr;
    fi_info** end = out;
    for (const Info& real : real_interfaces()) {
        Info info = describe(*real, hints);
        if (!matches(hints.domain_attr->name, info->domain_attr->name) ||
            !matches(hints.fabric_attr->name, info->fabric_attr->name) || (hints.caps & ~info->caps) != 0)
            continue;
        *end = info.release();
        end = &(*end)->next;
    }
    return *out ? 0 : -FI_ENODATA;
}

int open_fabric(fi_fabric_attr*, fid_fabric** out, void* context) {
    if (fails("fi_fabric")) return -FI_ENOMEM;
    *out = new Fabric(context);
    return 0;
}

}  // namespace
}  // namespace strict

extern "C" [[gnu::visibility("default")]] fi_provider* fi_prov_ini() {
    if (!strict::chosen_profile()) return nullptr;
    // Of two providers with one name, libfabric hides the older.
    constexpr std::uint32_t newest = FI_VERSION(9999, 0);
    static fi_provider provider{newest,           fi_version(),        {},     strict::profile().provider,
                                strict::get_info, strict::open_fabric, nullptr};
    return &provider;
}

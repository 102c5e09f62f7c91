#include "fabric/domain.hpp"

#include <netinet/in.h>
#include <rdma/fi_cm.h>
#include <sys/un.h>

#include "base/descriptor.hpp"
#include "base/random.hpp"
#include "base/sanitizer.hpp"
#include "fabric/dialects.hpp"

namespace railshmem {
namespace {

fi_hmem_iface interface_named(std::string_view name) {
    for (int number = FI_HMEM_SYNAPSEAI; number > FI_HMEM_SYSTEM; --number) {
        const auto interface = static_cast<fi_hmem_iface>(number);
        std::array<char, 64> text{};
        if (name == fi_tostr_r(text.data(), text.size(), &interface, FI_TYPE_HMEM_IFACE)) return interface;
    }
    return FI_HMEM_SYSTEM;
}

// rxm may crash if its TCP port is taken, so that is tried first. The result is a name that keeps the host's other PEs
// off the port while the provider opens it, or -1 if the port is not free.
Descriptor claim_port(const fi_info& info, unsigned port) {
    sockaddr_un name{AF_UNIX, {}};
    concat("railshmem-port-", port, '-', info.domain_attr->name).copy(name.sun_path + 1, sizeof name.sun_path - 1);
    Descriptor claim(socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0));
    const auto* address = static_cast<const sockaddr*>(info.src_addr);
    const Descriptor trial(socket(address->sa_family, SOCK_STREAM | SOCK_CLOEXEC, 0));
    if (claim.get() < 0 || trial.get() < 0) return Descriptor();
    const int on = 1;
    setsockopt(trial.get(), SOL_SOCKET, SO_REUSEADDR, &on, sizeof on);
    const bool is_free = bind(claim.get(), reinterpret_cast<const sockaddr*>(&name), sizeof name) == 0 &&
                         bind(trial.get(), address, static_cast<socklen_t>(info.src_addrlen)) == 0;
    return is_free ? std::move(claim) : Descriptor();
}

std::string advice_on_pinning(const Provider& provider) {
    return concat(provider.nic_memory == UINT64_MAX
                      ? ""
                      : concat("Such a NIC takes only about ", size_text(provider.nic_memory),
                               " of small pages, from all its processes together. "),
                  "Check ulimit -l, or lower SHMEM_SYMMETRIC_SIZE.");
}

}  // namespace

void Domain::check(long status, const char* call) const {
    if (status < 0)
        throw NicError(nic_, concat(call, " failed on NIC ", info_->domain_attr->name, " of provider ",
                                    info_->fabric_attr->prov_name, ": ", Rail::error_text(status), ". ",
                                    std::string_view(call).starts_with("fi_mr")
                                        ? advice_on_pinning(provider_)
                                        : "FI_LOG_LEVEL=warn tells more, and SHMEM_OFI_DOMAIN selects other NICs."));
}

Domain::Domain(const Nic& nic, const Provider& provider, std::size_t queue_size, Wakeup wakeup, bool counts)
    : nic_(nic), provider_(provider), info_(fi_dupinfo(nic.info.get())) {
    limit_queues(provider.dialect, *info_, queue_size);
    fabric_ = open<fid_fabric>("fi_fabric", [&](auto out) { return fi_fabric(info_->fabric_attr, out, nullptr); });
    domain_ = open<fid_domain>("fi_domain", [&](auto out) { return fi_domain(fabric(), info_.get(), out, nullptr); });
    takes_descriptors_ = tune_domain(provider.dialect, *domain_);

    fi_cq_attr attributes{};
    attributes.size = queue_size;
    attributes.format = provider.connects ? FI_CQ_FORMAT_DATA : FI_CQ_FORMAT_MSG;
    attributes.wait_obj = wakeup == Wakeup::queue ? FI_WAIT_FD : FI_WAIT_NONE;
    queue_ = open<fid_cq>("fi_cq_open", [&](auto out) {
        const int status = fi_cq_open(get(), &attributes, out, nullptr);
        if (status != -FI_ENOSYS || std::exchange(attributes.wait_obj, FI_WAIT_NONE) == FI_WAIT_NONE) return status;
        return fi_cq_open(get(), &attributes, out, nullptr);
    });
    if (wakeup == Wakeup::queue && attributes.wait_obj == FI_WAIT_FD)
        check(fi_control(&queue_->fid, FI_GETWAIT, &queue_descriptor_), "fi_control(FI_GETWAIT)");

    fi_cntr_attr counting{};
    counting.events = FI_CNTR_EVENTS_COMP;
    counting.wait_obj = FI_WAIT_NONE;
    counting.flags = counter_flags(provider.dialect);
    for (Handle<fid_cntr>& counter : std::span(counters_).first(counts ? 2 : 0))
        counter = open<fid_cntr>("fi_cntr_open", [&](auto out) {
            const int status = fi_cntr_open(get(), &counting, out, nullptr);
            return status == -FI_ENOSYS && provider.proof != Proof::counter ? 0 : status;
        });
}

// verbs has ports of its own, which only the attempt finds taken. Providers disagree about the call and its error.
void Domain::on_free_port(PortRange ports, const std::function<void(fi_info&)>& listen) const {
    const std::uint32_t format = info_->addr_format;
    if (ports.first == 0 || !info_->src_addr ||
        (format != FI_SOCKADDR && format != FI_SOCKADDR_IN && format != FI_SOCKADDR_IN6))
        return listen(*info_);
    const Info info(fi_dupinfo(info_.get()));
    static_assert(offsetof(sockaddr_in, sin_port) == offsetof(sockaddr_in6, sin6_port));
    std::string last_error;
    for (unsigned port = ports.first; port <= ports.last; ++port) try {
            static_cast<sockaddr_in*>(info->src_addr)->sin_port = htons(static_cast<std::uint16_t>(port));
            if (const Descriptor claim = claim_port(*info, port); claim.get() >= 0) return listen(*info);
        } catch (const NicError& error) {
            last_error = concat(" The last attempt: ", error.what());
        }
    throw NicError(nic_, concat("no port from ", ports.first, " to ", ports.last, " could be opened on NIC ", nic_.name,
                                ". Widen SHMEM_OFI_PORTS.", last_error));
}

int Domain::bind(fid_ep& endpoint) const {
    const std::uint64_t selective =
        provider_.connects || provider_.proof == Proof::counter ? FI_SELECTIVE_COMPLETION : 0;
    int status = fi_ep_bind(&endpoint, &queue_->fid, FI_TRANSMIT | selective);
    // Before 1.18, tcp ignores the FI_COMPLETION of a shared receive.
    if (status == 0) status = fi_ep_bind(&endpoint, &queue_->fid, FI_RECV);
    if (status == 0 && counters_[0]) status = fi_ep_bind(&endpoint, &counters_[0]->fid, FI_WRITE);
    if (status == 0 && counters_[1]) status = fi_ep_bind(&endpoint, &counters_[1]->fid, FI_READ);
    return status;
}

std::string Domain::name_of(fid& endpoint) const {
    std::string name(Rail::longest_name, '\0');
    std::size_t size = name.size();
    check(fi_getname(&endpoint, name.data(), &size), "fi_getname");
    name.resize(size);
    return name;
}

std::optional<std::array<std::uint64_t, 2>> Domain::counters() const {
    if (!counters_[0] || !counters_[1]) return {};
    const ForeignLeaks leaks;
    return {{fi_cntr_read(counters_[0].get()), fi_cntr_read(counters_[1].get())}};
}

Domain::Region Domain::make_region(std::span<std::byte> memory, const Residence& residence, std::uint64_t access,
                                   fid_ep* endpoint) {
    // A key that a stranger cannot guess, with an index that makes it unique. The top bit is reserved by some.
    const std::size_t key_bits = 8 * std::clamp<std::size_t>(info_->domain_attr->mr_key_size, 1, 8) - 1;
    const std::uint64_t key =
        (provider_.small_keys ? 0 : secret_number() >> (64 - key_bits) & ~63ULL) | regions_.size();
    const iovec bytes{memory.data(), memory.size()};
    Handle<fid_mr> handle = open<fid_mr>("fi_mr_reg", [&](auto out) {
        if (!residence.is_device())
            return fi_mr_reg(get(), bytes.iov_base, bytes.iov_len, access, 0, key, 0, out, nullptr);
        if (!abilities_of(nic_).device_memory) return -FI_ENOSYS;
        fi_mr_attr attributes{};
        attributes.mr_iov = &bytes;
        attributes.iov_count = 1;
        attributes.access = access;
        attributes.requested_key = key;
        attributes.iface = interface_named(residence.interface);
        attributes.device.cuda = residence.device;  // each vendor's member is such an int
        int status = 0;
        residence.in_context([&] { status = fi_mr_regattr(get(), &attributes, 0, out); });
        return status;
    });
    const int mode = info_->domain_attr->mr_mode;
    if (mode & FI_MR_ENDPOINT) {
        check(fi_mr_bind(handle.get(), &endpoint->fid, 0), "fi_mr_bind");
        check(fi_mr_enable(handle.get()), "fi_mr_enable");
    }
    const RemoteKey remote{fi_mr_key(handle.get()),
                           mode & FI_MR_VIRT_ADDR ? reinterpret_cast<std::uintptr_t>(memory.data()) : 0};
    return {memory, (access & FI_REMOTE_READ) != 0, std::move(handle), remote};
}

const Domain::Region* Domain::region_holding(const void* data, std::size_t size) const {
    for (const Region& region : regions_) {
        const auto offset =
            reinterpret_cast<std::uintptr_t>(data) - reinterpret_cast<std::uintptr_t>(region.memory.data());
        if (offset < region.memory.size() && size <= region.memory.size() - offset) return &region;
    }
    return nullptr;
}

const Domain::Region* Domain::exposed_region(std::uint64_t key) const {
    for (const Region& region : regions_)
        if (region.is_exposed && region.key.key == key) return &region;
    return nullptr;
}

}  // namespace railshmem

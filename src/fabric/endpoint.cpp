#include "fabric/endpoint.hpp"

#include <rdma/fi_cm.h>

#include "base/error.hpp"
#include "base/random.hpp"
#include "base/sanitizer.hpp"
#include "fabric/sockets.hpp"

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

}  // namespace

void Endpoint::check(long status, const char* call) const {
    if (status < 0)
        throw NicError(*nic_, concat(call, " failed on NIC ", info_->domain_attr->name, " of provider ",
                                     info_->fabric_attr->prov_name, ": ", Rail::error_text(status), ". ",
                                     std::string_view(call).starts_with("fi_mr")
                                         ? "Check ulimit -l, or lower SHMEM_SYMMETRIC_SIZE."
                                         : "FI_LOG_LEVEL=warn tells more, and SHMEM_OFI_DOMAIN selects other NICs."));
}

template <class T, class Open>
Endpoint::Handle<T> Endpoint::open(const char* call, Open function) const {
    T* object = nullptr;
    check(function(&object), call);
    return Handle<T>(object);
}

Endpoint::Handle<fid_cq> Endpoint::open_queue(std::size_t depth, bool with_descriptor) {
    fi_cq_attr attributes{};
    attributes.size = depth;
    attributes.format = FI_CQ_FORMAT_MSG;
    attributes.wait_obj = with_descriptor ? FI_WAIT_FD : FI_WAIT_NONE;
    auto queue = open<fid_cq>("fi_cq_open", [&](auto out) {
        const int status = fi_cq_open(domain_.get(), &attributes, out, nullptr);
        if (status != -FI_ENOSYS || !std::exchange(with_descriptor, false)) return status;
        attributes.wait_obj = FI_WAIT_NONE;
        return fi_cq_open(domain_.get(), &attributes, out, nullptr);
    });
    if (with_descriptor) check(fi_control(&queue->fid, FI_GETWAIT, &wakeup_descriptor_), "fi_control(FI_GETWAIT)");
    return queue;
}

Endpoint::Endpoint(const Nic& nic, const Provider& provider, std::size_t queue_depth, const std::string& wanted_name)
    : nic_(&nic), provider_(&provider), queue_depth_(queue_depth), info_(fi_dupinfo(nic.info.get())) {
    const ForeignLeaks leaks;
    // Such a name is an IP address with a port.
    if (wanted_name.size() == info_->src_addrlen)
        wanted_name.copy(static_cast<char*>(info_->src_addr), wanted_name.size());
    fabric_ = open<fid_fabric>("fi_fabric", [&](auto out) { return fi_fabric(info_->fabric_attr, out, nullptr); });
    domain_ =
        open<fid_domain>("fi_domain", [&](auto out) { return fi_domain(fabric_.get(), info_.get(), out, nullptr); });
    fi_av_attr table{};
    table.type = FI_AV_TABLE;
    addresses_ = open<fid_av>("fi_av_open", [&](auto out) { return fi_av_open(domain_.get(), &table, out, nullptr); });
    queue_ = open_queue(queue_depth, provider.wakeup == Wakeup::queue);
    if (provider.wakeup == Wakeup::spare_queue) spare_queue_ = open_queue(1, true);
    fi_cntr_attr counting{};
    counting.events = FI_CNTR_EVENTS_COMP;
    counting.wait_obj = FI_WAIT_NONE;
    for (auto* counter : {&put_counter_, &get_counter_})
        *counter = open<fid_cntr>("fi_cntr_open",
                                  [&](auto out) { return fi_cntr_open(domain_.get(), &counting, out, nullptr); });
    endpoint_ =
        open<fid_ep>("fi_endpoint", [&](auto out) { return fi_endpoint(domain_.get(), info_.get(), out, nullptr); });
    check(fi_ep_bind(get(), &addresses_->fid, 0), "fi_ep_bind");
    const std::uint64_t selective = provider.proof == Proof::counter ? FI_SELECTIVE_COMPLETION : 0;
    check(fi_ep_bind(get(), &queue_->fid, FI_TRANSMIT | FI_RECV | selective), "fi_ep_bind");
    check(fi_ep_bind(get(), &put_counter_->fid, FI_WRITE), "fi_ep_bind");
    check(fi_ep_bind(get(), &get_counter_->fid, FI_READ), "fi_ep_bind");
    check(fi_enable(get()), "fi_enable");
    name_.resize(Rail::longest_name);
    std::size_t size = name_.size();
    check(fi_getname(&endpoint_->fid, name_.data(), &size), "fi_getname");
    name_.resize(size);
    check(wanted_name.empty() || name_ == wanted_name ? 0 : -FI_EADDRNOTAVAIL, "reopening the endpoint");
}

// Posted receives refer to their regions until the endpoint closes. But it cannot close while a region is bound to it.
Endpoint::~Endpoint() {
    if (!(info_->domain_attr->mr_mode & FI_MR_ENDPOINT)) endpoint_.reset();
}

std::uint64_t Endpoint::completed(Counter counter) const {
    const ForeignLeaks leaks;
    const std::uint64_t since = endpoint_ ? fi_cntr_read(counter == puts ? put_counter_.get() : get_counter_.get()) : 0;
    return completed_before_[counter] + since;
}

void Endpoint::shut() {
    completed_before_ = {completed(puts), completed(gets)};
    end_sockets_closed_by([&] { endpoint_.reset(); }, nic_->address, name_);
    for (Region& region : regions_) region.handle.reset();
}

// Providers leave pointers to a closed endpoint in its domain and its queue: tcp and net for a connection that is half
// accepted, and rxm always. So those are never polled again, and all is opened anew.
std::unique_ptr<Endpoint> Endpoint::successor() const {
    auto next = std::make_unique<Endpoint>(*nic_, *provider_, queue_depth_, name_);
    next->completed_before_ = completed_before_;
    for (const auto& [name, address] : inserted_)
        check(next->insert(name) == address ? 0 : -FI_EADDRNOTAVAIL, "fi_av_insert");
    for (const Region& region : regions_) next->add_region({region.memory, region.residence, region.is_exposed});
    return next;
}

std::vector<RemoteKey> Endpoint::keys() const {
    std::vector<RemoteKey> keys;
    for (const Region& region : regions_)
        if (region.is_exposed) keys.push_back(key_of(region));
    return keys;
}

FabricAddress Endpoint::insert(const std::string& name) {
    FabricAddress address = FI_ADDR_NOTAVAIL;
    const int inserted = fi_av_insert(addresses_.get(), name.data(), 1, &address, 0, nullptr);
    check(inserted == 0 ? -FI_EADDRNOTAVAIL : inserted, "fi_av_insert");
    inserted_.emplace_back(name, address);
    return address;
}

const Endpoint::Region& Endpoint::add_region(Region region) {
    const std::uint64_t access =
        FI_READ | FI_WRITE | (region.is_exposed ? FI_REMOTE_READ | FI_REMOTE_WRITE : FI_SEND | FI_RECV);
    // A key that a stranger cannot guess, with an index that makes it unique. The top bit is reserved by some.
    const std::size_t key_bits = 8 * std::clamp<std::size_t>(info_->domain_attr->mr_key_size, 1, 8) - 1;
    const std::uint64_t key =
        (provider_->small_keys ? 0 : secret_number() >> (64 - key_bits) & ~63ULL) | regions_.size();
    const iovec bytes{region.memory.data(), region.memory.size()};
    auto& handle = region.handle = open<fid_mr>("fi_mr_reg", [&](auto out) {
        if (!region.residence.is_device())
            return fi_mr_reg(domain_.get(), bytes.iov_base, bytes.iov_len, access, 0, key, 0, out, nullptr);
        if (!abilities_of(*nic_).device_memory) return -FI_ENOSYS;
        fi_mr_attr attributes{};
        attributes.mr_iov = &bytes;
        attributes.iov_count = 1;
        attributes.access = access;
        attributes.requested_key = key;
        attributes.iface = interface_named(region.residence.interface);
        attributes.device.cuda = region.residence.device;  // each vendor's member is such an int
        return fi_mr_regattr(domain_.get(), &attributes, 0, out);
    });
    if (info_->domain_attr->mr_mode & FI_MR_ENDPOINT) {
        check(fi_mr_bind(handle.get(), &endpoint_->fid, 0), "fi_mr_bind");
        check(fi_mr_enable(handle.get()), "fi_mr_enable");
    }
    return regions_.emplace_back(std::move(region));
}

RemoteKey Endpoint::key_of(const Region& region) const {
    const bool by_address = info_->domain_attr->mr_mode & FI_MR_VIRT_ADDR;
    return {fi_mr_key(region.handle.get()), by_address ? reinterpret_cast<std::uintptr_t>(region.memory.data()) : 0};
}

RemoteKey Endpoint::expose(std::span<std::byte> memory, Residence residence) {
    return key_of(add_region({memory, residence, true}));
}

void Endpoint::register_local(std::span<std::byte> memory, Residence residence) {
    add_region({memory, residence, false});
}

void* Endpoint::descriptor_of(const void* data, std::size_t size) const {
    for (const auto& [memory, residence, is_exposed, handle] : regions_) {
        const auto offset = reinterpret_cast<std::uintptr_t>(data) - reinterpret_cast<std::uintptr_t>(memory.data());
        if (offset < memory.size() && size <= memory.size() - offset)
            return handle ? fi_mr_desc(handle.get()) : nullptr;
    }
    return nullptr;
}

bool Endpoint::may_sleep() {
    if (provider_->wakeup != Wakeup::queue || wakeup_descriptor_ < 0 || !endpoint_) return true;
    const ForeignLeaks leaks;
    fid* waited = &queue_->fid;
    return fi_trywait(fabric_.get(), &waited, 1) != -FI_EAGAIN;
}

}  // namespace railshmem

#include "fabric/endpoint.hpp"

#include <fcntl.h>
#include <rdma/fi_cm.h>

#include "base/error.hpp"
#include "base/random.hpp"
#include "fabric/sockets.hpp"

namespace railshmem {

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
    auto queue =
        open<fid_cq>("fi_cq_open", [&](auto out) { return fi_cq_open(domain_.get(), &attributes, out, nullptr); });
    if (!with_descriptor) return queue;
    int descriptor = -1;
    check(fi_control(&queue->fid, FI_GETWAIT, &descriptor), "fi_control(FI_GETWAIT)");
    // Others remember our copy, so it keeps its number when the queue is replaced.
    if (wakeup_.get() < 0) wakeup_ = Descriptor(fcntl(descriptor, F_DUPFD_CLOEXEC, 0));
    check(wakeup_.get() < 0 || dup3(descriptor, wakeup_.get(), O_CLOEXEC) < 0 ? -errno : 0, "dup");
    return queue;
}

Endpoint::Endpoint(const Nic& nic, const Provider& provider, std::size_t queue_depth)
    : nic_(&nic), provider_(&provider), queue_depth_(queue_depth), info_(fi_dupinfo(nic.info.get())) {
    fabric_ = open<fid_fabric>("fi_fabric", [&](auto out) { return fi_fabric(info_->fabric_attr, out, nullptr); });
    domain_ =
        open<fid_domain>("fi_domain", [&](auto out) { return fi_domain(fabric_.get(), info_.get(), out, nullptr); });
    fi_av_attr table{};
    table.type = FI_AV_TABLE;
    addresses_ = open<fid_av>("fi_av_open", [&](auto out) { return fi_av_open(domain_.get(), &table, out, nullptr); });
    if (provider.wakeup == Wakeup::spare_queue) spare_queue_ = open_queue(1, true);
    fi_cntr_attr counting{};
    counting.events = FI_CNTR_EVENTS_COMP;
    counting.wait_obj = FI_WAIT_NONE;
    for (auto* counter : {&put_counter_, &get_counter_})
        *counter = open<fid_cntr>("fi_cntr_open",
                                  [&](auto out) { return fi_cntr_open(domain_.get(), &counting, out, nullptr); });
    open_endpoint();
}

void Endpoint::open_endpoint() {
    auto queue = open_queue(queue_depth_, provider_->wakeup == Wakeup::queue);
    auto endpoint =
        open<fid_ep>("fi_endpoint", [&](auto out) { return fi_endpoint(domain_.get(), info_.get(), out, nullptr); });
    check(fi_ep_bind(endpoint.get(), &addresses_->fid, 0), "fi_ep_bind");
    check(fi_ep_bind(endpoint.get(), &queue->fid, FI_TRANSMIT | FI_RECV), "fi_ep_bind");
    check(fi_ep_bind(endpoint.get(), &put_counter_->fid, FI_WRITE), "fi_ep_bind");
    check(fi_ep_bind(endpoint.get(), &get_counter_->fid, FI_READ), "fi_ep_bind");
    check(fi_enable(endpoint.get()), "fi_enable");
    std::string name(Rail::longest_name, '\0');
    std::size_t size = name.size();
    check(fi_getname(&endpoint->fid, name.data(), &size), "fi_getname");
    name.resize(size);
    if (!name_.empty() && name != name_) check(-FI_EADDRNOTAVAIL, "reopening the endpoint");
    name_ = std::move(name);
    queue_ = std::move(queue);
    endpoint_ = std::move(endpoint);
}

void Endpoint::shut() {
    end_sockets_closed_by([&] { endpoint_.reset(); }, nic_->address);
    // rxm leaves pointers to the endpoint in its queue, which therefore cannot serve the next.
    queue_.reset();
}

std::vector<RemoteKey> Endpoint::reopen() {
    std::vector<RemoteKey> keys;
    for (std::size_t index = 0; index < regions_.size(); ++index)
        if (Region& region = regions_[index]; region.is_exposed)
            keys.push_back(key_of(region = register_memory(region.memory, true, index)));
    // Our name is an IP address with the port that we had.
    check(name_.size() == info_->src_addrlen ? 0 : -FI_EADDRNOTAVAIL, "reopening the endpoint");
    std::memcpy(info_->src_addr, name_.data(), name_.size());
    open_endpoint();
    return keys;
}

FabricAddress Endpoint::insert(const std::string& name) {
    FabricAddress address = FI_ADDR_NOTAVAIL;
    const int inserted = fi_av_insert(addresses_.get(), name.data(), 1, &address, 0, nullptr);
    check(inserted == 0 ? -FI_EADDRNOTAVAIL : inserted, "fi_av_insert");
    return address;
}

Endpoint::Region Endpoint::register_memory(std::span<std::byte> memory, bool is_exposed, std::size_t index) {
    const std::uint64_t access =
        FI_READ | FI_WRITE | (is_exposed ? FI_REMOTE_READ | FI_REMOTE_WRITE : FI_SEND | FI_RECV);
    // A key that a stranger cannot guess, with an index that makes it unique. The top bit is reserved by some.
    const std::size_t key_bits = 8 * std::clamp<std::size_t>(info_->domain_attr->mr_key_size, 1, 8) - 1;
    const std::uint64_t key = (provider_->small_keys ? 0 : secret_number() >> (64 - key_bits) & ~15ULL) | index;
    auto handle = open<fid_mr>("fi_mr_reg", [&](auto out) {
        return fi_mr_reg(domain_.get(), memory.data(), memory.size(), access, 0, key, 0, out, nullptr);
    });
    if (info_->domain_attr->mr_mode & FI_MR_ENDPOINT) {
        check(fi_mr_bind(handle.get(), &endpoint_->fid, 0), "fi_mr_bind");
        check(fi_mr_enable(handle.get()), "fi_mr_enable");
    }
    return {memory, std::move(handle), is_exposed};
}

RemoteKey Endpoint::key_of(const Region& region) const {
    const bool by_address = info_->domain_attr->mr_mode & FI_MR_VIRT_ADDR;
    return {fi_mr_key(region.handle.get()), by_address ? reinterpret_cast<std::uintptr_t>(region.memory.data()) : 0};
}

RemoteKey Endpoint::expose(std::span<std::byte> memory) {
    return key_of(regions_.emplace_back(register_memory(memory, true, regions_.size())));
}

void Endpoint::register_local(std::span<std::byte> memory) {
    regions_.push_back(register_memory(memory, false, regions_.size()));
}

void* Endpoint::descriptor_of(const void* data, std::size_t size) const {
    for (const auto& [memory, handle, is_exposed] : regions_) {
        const auto offset = reinterpret_cast<std::uintptr_t>(data) - reinterpret_cast<std::uintptr_t>(memory.data());
        if (offset < memory.size() && size <= memory.size() - offset) return fi_mr_desc(handle.get());
    }
    return nullptr;
}

bool Endpoint::may_sleep() {
    if (provider_->wakeup != Wakeup::queue || !queue_) return true;
    fid* waited = &queue_->fid;
    return fi_trywait(fabric_.get(), &waited, 1) != -FI_EAGAIN;
}

}  // namespace railshmem

#include "fabric/endpoint.hpp"

#include <rdma/fi_cm.h>

#include "base/error.hpp"
#include "base/random.hpp"

namespace railshmem {

void Endpoint::check(long status, const char* call) const {
    if (status < 0)
        throw Error("", call, " failed on NIC ", info_->domain_attr->name, " of provider ",
                    info_->fabric_attr->prov_name, ": ", Rail::error_text(status), ". ",
                    std::string_view(call).starts_with("fi_mr")
                        ? "Check ulimit -l, or lower SHMEM_SYMMETRIC_SIZE."
                        : "FI_LOG_LEVEL=warn tells more, and SHMEM_OFI_DOMAIN selects other NICs.");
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
    if (with_descriptor) check(fi_control(&queue->fid, FI_GETWAIT, &wakeup_descriptor_), "fi_control(FI_GETWAIT)");
    return queue;
}

Endpoint::Endpoint(const Nic& nic, const Provider& provider, std::size_t queue_depth)
    : provider_(&provider), info_(fi_dupinfo(nic.info.get())) {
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
    check(fi_ep_bind(endpoint_.get(), &addresses_->fid, 0), "fi_ep_bind");
    check(fi_ep_bind(endpoint_.get(), &queue_->fid, FI_TRANSMIT | FI_RECV), "fi_ep_bind");
    check(fi_ep_bind(endpoint_.get(), &put_counter_->fid, FI_WRITE), "fi_ep_bind");
    check(fi_ep_bind(endpoint_.get(), &get_counter_->fid, FI_READ), "fi_ep_bind");
    check(fi_enable(endpoint_.get()), "fi_enable");
}

std::string Endpoint::name() const {
    std::string name(Rail::longest_name, '\0');
    std::size_t size = name.size();
    check(fi_getname(&endpoint_->fid, name.data(), &size), "fi_getname");
    name.resize(size);
    return name;
}

FabricAddress Endpoint::insert(const std::string& name) {
    FabricAddress address = FI_ADDR_NOTAVAIL;
    const int inserted = fi_av_insert(addresses_.get(), name.data(), 1, &address, 0, nullptr);
    check(inserted == 0 ? -FI_EADDRNOTAVAIL : inserted, "fi_av_insert");
    return address;
}

fid_mr* Endpoint::register_memory(std::span<std::byte> memory, std::uint64_t access) {
    // A key that a stranger cannot guess, with an index that makes it unique. The top bit is reserved by some.
    const std::size_t key_bits = 8 * std::clamp<std::size_t>(info_->domain_attr->mr_key_size, 1, 8) - 1;
    const std::uint64_t key =
        (provider_->small_keys ? 0 : secret_number() >> (64 - key_bits) & ~15ULL) | regions_.size();
    auto handle = open<fid_mr>("fi_mr_reg", [&](auto out) {
        return fi_mr_reg(domain_.get(), memory.data(), memory.size(), access, 0, key, 0, out, nullptr);
    });
    if (info_->domain_attr->mr_mode & FI_MR_ENDPOINT) {
        check(fi_mr_bind(handle.get(), &endpoint_->fid, 0), "fi_mr_bind");
        check(fi_mr_enable(handle.get()), "fi_mr_enable");
    }
    return regions_.emplace_back(Region{memory, std::move(handle)}).handle.get();
}

void* Endpoint::descriptor_of(const void* data, std::size_t size) const {
    for (const auto& [memory, handle] : regions_) {
        const auto offset = reinterpret_cast<std::uintptr_t>(data) - reinterpret_cast<std::uintptr_t>(memory.data());
        if (offset < memory.size() && size <= memory.size() - offset) return fi_mr_desc(handle.get());
    }
    return nullptr;
}

bool Endpoint::may_sleep() {
    if (provider_->wakeup != Wakeup::queue) return true;
    fid* waited = &queue_->fid;
    return fi_trywait(fabric_.get(), &waited, 1) != -FI_EAGAIN;
}

}  // namespace railshmem

#include "domain.hpp"

#include <rdma/fi_atomic.h>

#include <array>
#include <utility>

#include "endpoint.hpp"
#include "region.hpp"

namespace strict {
namespace {

int open_vector(fid_domain* domain, fi_av_attr* attributes, fid_av** out, void* context) {
    if (fails("fi_av_open")) return -FI_ENOMEM;
    *out = new AddressVector(Domain::of(domain), *attributes, context);
    return 0;
}

int open_queue(fid_domain* domain, fi_cq_attr* attributes, fid_cq** out, void* context) {
    if (fails("fi_cq_open")) return -FI_ENOMEM;
    require(!profile().never_rearms || attributes->wait_obj == FI_WAIT_NONE,
            "fi_cq_open: the descriptor stays readable after the first completion, so no thread would sleep");
    if (attributes->format != FI_CQ_FORMAT_MSG || attributes->wait_obj != FI_WAIT_NONE) return -FI_ENOSYS;
    *out = new Queue(Domain::of(domain), *attributes, context);
    return 0;
}

int open_counter(fid_domain* handle, fi_cntr_attr* attributes, fid_cntr** out, void* context) {
    Domain& domain = Domain::of(handle);
    const std::lock_guard lock(domain.mutex);
    if (fails("fi_cntr_open")) return -FI_ENOMEM;
    if (attributes->wait_obj != FI_WAIT_NONE) return -FI_ENOSYS;
    require(!profile().is_cxi || attributes->flags == 1ULL << 32,
            "fi_cntr_open: without FI_CXI_CNTR_CACHED, each read waits for the NIC");
    if (domain.counters == profile().counters) return -FI_ENOSPC;
    *out = new Counter(domain, context);
    return 0;
}

int open_endpoint(fid_domain* domain, fi_info* info, fid_ep** out, void* context) {
    if (fails("fi_endpoint")) return -FI_ENOMEM;
    *out = new Endpoint(Domain::of(domain), *info, context);
    return 0;
}

int query_atomic(fid_domain*, fi_datatype type, fi_op operation, fi_atomic_attr* attributes, std::uint64_t flags) {
    *attributes = {1, atomic_size(type, operation, flags)};
    return attributes->size != 0 ? 0 : -FI_EOPNOTSUPP;
}

int open_domain(fid_fabric* fabric, fi_info* info, fid_domain** out, void* context) {
    if (fails("fi_domain") || (info->caps & FI_HMEM && fails("FI_HMEM"))) return -FI_ENOMEM;
    *out = new Domain(Fabric::of(fabric), *info, context);
    return 0;
}

int insert(fid_av* handle, const void* names, std::size_t count, fi_addr_t* out, std::uint64_t, void*) {
    AddressVector& vector = AddressVector::of(handle);
    const std::lock_guard lock(vector.domain->mutex);
    if (fails("fi_av_insert")) return -FI_ENOMEM;
    for (std::size_t i = 0; i < count; ++i) {
        if (out) out[i] = vector.first + vector.addresses.size();
        vector.addresses.push_back(Address::of(static_cast<const char*>(names) + i * sizeof(sockaddr_in)));
    }
    return static_cast<int>(count);
}

}  // namespace

Fabric::Fabric(void* context) : Object(FI_CLASS_FABRIC, context) {
    ops = table_of<fi_ops_fabric>([](fi_ops_fabric& calls) {
        calls.domain = open_domain;
        calls.eq_open = [](fid_fabric* fabric, fi_eq_attr*, fid_eq** out, void* its_context) {
            *out = new EventQueue(Fabric::of(fabric), its_context);
            return 0;
        };
    });
}

EventQueue::EventQueue(Fabric& parent, void* context) : Object(FI_CLASS_EQ, context), fabric(parent) {
    ops = table_of<fi_ops_eq>([](fi_ops_eq& calls) {
        calls.readerr = [](fid_eq* queue, fi_eq_err_entry* entry, std::uint64_t) -> ssize_t {
            entry->err = std::exchange(of(queue).error, 0);
            return entry->err != 0 ? ssize_t{sizeof *entry} : -FI_EAGAIN;
        };
    });
}

Domain::Domain(Fabric& parent, const fi_info& chosen, void* context)
    : Object(FI_CLASS_DOMAIN, context), fabric(parent), info(fi_dupinfo(&chosen)) {
    require((chosen.domain_attr->mr_mode & profile().needed_mr_mode) == profile().needed_mr_mode &&
                (chosen.mode & profile().mode) == profile().mode,
            "fi_domain: mode bits that fi_getinfo returned have been cleared");
    ops = table_of<fi_ops_domain>([](fi_ops_domain& calls) {
        calls.av_open = open_vector;
        calls.cq_open = open_queue;
        calls.cntr_open = open_counter;
        calls.endpoint = open_endpoint;
        calls.query_atomic = query_atomic;
    });
    mr = table_of<fi_ops_mr>([](fi_ops_mr& calls) {
        calls.reg = register_memory;
        calls.regattr = register_with_attributes;
    });
}

int Domain::open_calls(fid_t, const char* name, std::uint64_t, void** calls, void*) {
    using Enable = int (*)(fid_t, bool);
    static std::array<Enable, 3> cxi{nullptr, nullptr, [](fid_t domain, bool is_on) {
                                         require(of(domain).endpoints.empty(),
                                                 "enable_hybrid_mr_desc: an endpoint is open already");
                                         of(domain).takes_descriptors = is_on;
                                         return 0;
                                     }};
    *calls = static_cast<void*>(cxi.data());
    return profile().is_cxi && name == std::string_view("dom_ops_v3") ? 0 : -FI_EINVAL;
}

void Domain::write_back() {
    for (const auto& [word, held] : std::exchange(cached, {}))
        held.second == 4
            ? std::atomic_ref(*static_cast<std::uint32_t*>(word)).store(static_cast<std::uint32_t>(held.first))
            : std::atomic_ref(*static_cast<std::uint64_t*>(word)).store(held.first);
}

void Domain::progress() {
    if (!cached.empty() && eviction.over()) write_back();
    for (Endpoint* endpoint : endpoints) endpoint->progress();
}

DataCall::DataCall(Domain& domain) : domain_(domain) {
    require(domain.data_calls++ == 0 || domain.info->domain_attr->threading == FI_THREAD_SAFE,
            "two threads use one domain at once, without FI_THREAD_SAFE");
    domain.mutex.lock();
}

DataCall::~DataCall() {
    domain_.mutex.unlock();
    --domain_.data_calls;
}

AddressVector::AddressVector(Domain& parent, const fi_av_attr& attributes, void* context)
    : Object(FI_CLASS_AV, context), domain(parent), first(attributes.type == FI_AV_TABLE ? 0 : 0x5a5aULL << 32) {
    ops = table_of<fi_ops_av>([](fi_ops_av& calls) { calls.insert = insert; });
}

Address AddressVector::find(fi_addr_t handle) const {
    require(handle - first < addresses.size(), "the peer ", handle, " is not in the address vector");
    return addresses[handle - first];
}

}  // namespace strict

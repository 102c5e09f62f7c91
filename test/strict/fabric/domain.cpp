#include "domain.hpp"

#include <rdma/fi_atomic.h>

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
    if (attributes->format != FI_CQ_FORMAT_MSG || attributes->wait_obj != FI_WAIT_NONE) return -FI_ENOSYS;
    *out = new Queue(Domain::of(domain), *attributes, context);
    return 0;
}

int open_counter(fid_domain* handle, fi_cntr_attr* attributes, fid_cntr** out, void* context) {
    Domain& domain = Domain::of(handle);
    const std::lock_guard lock(domain.mutex);
    if (fails("fi_cntr_open")) return -FI_ENOMEM;
    if (attributes->wait_obj != FI_WAIT_NONE) return -FI_ENOSYS;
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
    if (fails("fi_domain")) return -FI_ENOMEM;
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
    ops = table_of<fi_ops_fabric>([](fi_ops_fabric& calls) { calls.domain = open_domain; });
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

void Domain::progress() {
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

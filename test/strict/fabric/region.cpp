#include "region.hpp"

#include <dlfcn.h>
#include <linux/futex.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "../../gpu/driver/imitated.hpp"
#include "endpoint.hpp"

namespace strict {
namespace {

// A NIC pins what it registers, which fails on holes, and on read-only pages if it may write.
bool can_pin(const void* start, std::size_t length, std::uint64_t access) {
    const auto first = reinterpret_cast<std::uintptr_t>(start);
    const std::uintptr_t page = first - first % static_cast<std::uintptr_t>(getpagesize());
    if (length == 0 || syscall(SYS_msync, page, first + length - page, MS_ASYNC) != 0) return false;
    // The kernel adds 0 to the word atomically, and reports a fault instead of raising it.
    const auto writable = [](std::uintptr_t byte) {
        const std::uintptr_t word = byte - byte % 4;
        return syscall(SYS_futex, word, FUTEX_WAKE_OP_PRIVATE, 0, 0, word, FUTEX_OP(FUTEX_OP_ADD, 0, 0, 0)) >= 0;
    };
    return !(access & (FI_RECV | FI_READ | FI_REMOTE_WRITE)) || (writable(first) && writable(first + length - 1));
}

// Null unless the imitated driver is loaded, and the bytes are its memory.
char* device_memory(const void* start, std::size_t length, Imitated& facts) {
    using Look = void* (*)(const void*, std::size_t, Imitated*);
    static const auto look = reinterpret_cast<Look>(dlsym(RTLD_DEFAULT, "imitation_dma"));
    return look ? static_cast<char*>(look(start, length, &facts)) : nullptr;
}

void check_access(const Region& region, const Endpoint& endpoint, const char* what, std::uint64_t offset,
                  std::size_t length, std::uint64_t access) {
    require(!region.domain->demands(FI_MR_ENDPOINT) || (region.enabled && region.endpoint.get() == &endpoint), what,
            ": the region is not bound to this endpoint and enabled");
    require(offset <= region.length && length <= region.length - offset, what, ": ", length, " bytes at offset ",
            static_cast<std::int64_t>(offset), " lie outside the region of ", region.length, " bytes");
    require((region.access & access) == access, what, ": the region was not registered for this kind of access");
}

}  // namespace

Region::Region(Domain& parent, std::uint64_t remote_key, void* context)
    : Object(FI_CLASS_MR, context), domain(parent), true_key(remote_key) {
    key = parent.demands(FI_MR_ENDPOINT) && parent.demands(FI_MR_PROV_KEY) ? FI_KEY_NOTAVAIL : remote_key;
    // Random, so that the descriptor of a closed region, or of another domain's, matches nothing.
    mem_desc = reinterpret_cast<void*>(parent.chance.bits() | 1);  // NOLINT(performance-no-int-to-ptr)
    parent.regions_by_key[true_key] = parent.regions_by_descriptor[mem_desc] = this;
}

Region::~Region() {
    const std::lock_guard lock(domain->mutex);
    for (const Endpoint* open : domain->endpoints)
        require(open == endpoint.get() || !open->receives_into(*this),
                "fi_close: a posted receive still refers to the region");
    domain->regions_by_key.erase(true_key);
    domain->regions_by_descriptor.erase(mem_desc);
}

int Region::bind(struct fid& other, std::uint64_t) {
    const std::lock_guard lock(domain->mutex);
    if (fails("fi_mr_bind")) return -FI_ENOMEM;
    require(other.fclass == FI_CLASS_EP && domain->demands(FI_MR_ENDPOINT),
            "fi_mr_bind: a region is bound to an endpoint, and only under FI_MR_ENDPOINT");
    endpoint.bind(Endpoint::of(&other));
    require(endpoint->domain.get() == domain.get() && endpoint->wire,
            "fi_mr_bind: the endpoint is not enabled, or belongs to another domain");
    return 0;
}

int Region::enable() {
    const std::lock_guard lock(domain->mutex);
    if (fails("fi_mr_enable")) return -FI_ENOMEM;
    require(static_cast<bool>(endpoint), "fi_mr_enable: the region is not bound to an endpoint");
    enabled = true;
    key = true_key;
    return 0;
}

int register_memory(fid_t domain, const void* start, std::size_t length, std::uint64_t access, std::uint64_t offset,
                    std::uint64_t key, std::uint64_t flags, fid_mr** out, void* context) {
    const iovec bytes{const_cast<void*>(start), length};
    fi_mr_attr attributes{};
    attributes.mr_iov = &bytes;
    attributes.iov_count = 1;
    attributes.access = access;
    attributes.offset = offset;
    attributes.requested_key = key;
    attributes.context = context;
    return register_with_attributes(domain, &attributes, flags, out);
}

int register_with_attributes(fid_t handle, const fi_mr_attr* attributes, std::uint64_t, fid_mr** out) {
    Domain& domain = Domain::of(handle);
    const std::lock_guard lock(domain.mutex);
    require(attributes->offset == 0 && attributes->iov_count == 1, "fi_mr_reg: the offset must be 0, and the count 1");
    const auto [start, length] = *attributes->mr_iov;
    const std::uint64_t access = attributes->access;
    std::uint64_t key = attributes->requested_key;
    Imitated facts{};
    char* on_bus = device_memory(start, length, facts);
    require(attributes->iface == (on_bus ? FI_HMEM_CUDA : FI_HMEM_SYSTEM),
            "fi_mr_reg: iface is not that of the memory");
    if (on_bus) {
        require(domain.info->caps & FI_HMEM, "fi_mr_regattr: the hints did not ask for FI_HMEM");
        require(attributes->device.cuda == facts.device && (facts.syncs || facts.refuses_sync),
                "fi_mr_regattr: the device is wrong, or its memory lacks SYNC_MEMOPS");
        require(facts.is_current, "fi_mr_regattr: exporting a dmabuf needs the memory's context to be current");
        if (fails("fi_mr_regattr")) return -FI_EFAULT;
    }
    if (fails("fi_mr_reg") || domain.regions_by_key.size() == profile().regions) return -FI_ENOMEM;
    if (length > profile().region_size) return -FI_EINVAL;
    if (domain.demands(FI_MR_ALLOCATED) && !on_bus && !can_pin(start, length, access)) return -FI_EFAULT;
    const std::uint64_t largest_key = ~0ULL >> (64 - 8 * domain.info->domain_attr->mr_key_size);
    if (domain.demands(FI_MR_PROV_KEY)) {
        do key = domain.chance.below(largest_key);
        while (domain.regions_by_key.contains(key));
    }
    if (key > largest_key) return -FI_EKEYREJECTED;
    if (domain.regions_by_key.contains(key)) return -FI_ENOKEY;
    auto* region = new Region(domain, key, attributes->context);
    region->start = static_cast<char*>(start);
    region->on_bus = on_bus;
    region->refuses_sync = facts.refuses_sync;
    region->length = length;
    region->access = access;
    *out = region;
    return 0;
}

char* check_local(const Endpoint& endpoint, const char* call, const Buffer& buffer) {
    const Domain& domain = *endpoint.domain.get();
    Imitated facts{};
    require(buffer.descriptor || !device_memory(buffer.start, 1, facts), call, ": a GPU's memory needs a descriptor");
    if (buffer.length == 0 || (!buffer.descriptor && !domain.demands(FI_MR_LOCAL))) return buffer.start;
    require(buffer.descriptor, call, ": FI_MR_LOCAL needs a descriptor for each local buffer");
    const auto found = domain.regions_by_descriptor.find(buffer.descriptor);
    require(found != domain.regions_by_descriptor.end(), call, ": the descriptor names no open region of this domain");
    const Region& region = *found->second;
    check_access(region, endpoint, call,
                 reinterpret_cast<std::uintptr_t>(buffer.start) - reinterpret_cast<std::uintptr_t>(region.start),
                 buffer.length, buffer.access);
    return region.on_bus ? region.on_bus + (buffer.start - region.start) : buffer.start;
}

char* find_remote(const Endpoint& endpoint, const Header& request, std::uint64_t access) {
    const Domain& domain = *endpoint.domain.get();
    const auto found = domain.regions_by_key.find(request.key);
    require(found != domain.regions_by_key.end(), "remote access: no region of ", domain.info->domain_attr->name,
            " has the key ", request.key);
    const Region& region = *found->second;
    const std::uint64_t offset =
        request.address - (domain.demands(FI_MR_VIRT_ADDR) ? reinterpret_cast<std::uintptr_t>(region.start) : 0);
    check_access(region, endpoint, "remote access", offset, request.length, access);
    require(!region.on_bus || request.kind == Kind::write || request.kind == Kind::read,
            "remote access: an atomic on a GPU");
    return (region.on_bus ? region.on_bus : region.start) + offset;
}

bool is_for_device(const Endpoint& endpoint, const Header& request) {
    return endpoint.domain->regions_by_key.at(request.key)->on_bus;
}

}  // namespace strict

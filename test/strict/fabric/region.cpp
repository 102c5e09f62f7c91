#include "region.hpp"

#include <linux/futex.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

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

int register_memory(fid_t handle, const void* start, std::size_t length, std::uint64_t access, std::uint64_t offset,
                    std::uint64_t key, std::uint64_t, fid_mr** out, void* context) {
    Domain& domain = Domain::of(handle);
    const std::lock_guard lock(domain.mutex);
    require(offset == 0, "fi_mr_reg: the offset is reserved, and must be 0");
    if (fails("fi_mr_reg") || domain.regions_by_key.size() == profile().regions) return -FI_ENOMEM;
    if (length > profile().region_size) return -FI_EINVAL;
    if (domain.demands(FI_MR_ALLOCATED) && !can_pin(start, length, access)) return -FI_EFAULT;
    const std::uint64_t largest_key = ~0ULL >> (64 - 8 * domain.info->domain_attr->mr_key_size);
    if (domain.demands(FI_MR_PROV_KEY)) {
        do key = domain.chance.below(largest_key);
        while (domain.regions_by_key.contains(key));
    }
    if (key > largest_key) return -FI_EKEYREJECTED;
    if (domain.regions_by_key.contains(key)) return -FI_ENOKEY;
    auto* region = new Region(domain, key, context);
    region->start = static_cast<char*>(const_cast<void*>(start));
    region->length = length;
    region->access = access;
    *out = region;
    return 0;
}

void check_local(const Endpoint& endpoint, const char* call, const Buffer& buffer) {
    const Domain& domain = *endpoint.domain.get();
    if (buffer.length == 0 || (!buffer.descriptor && !domain.demands(FI_MR_LOCAL))) return;
    require(buffer.descriptor, call, ": FI_MR_LOCAL needs a descriptor for each local buffer");
    const auto found = domain.regions_by_descriptor.find(buffer.descriptor);
    require(found != domain.regions_by_descriptor.end(), call, ": the descriptor names no open region of this domain");
    const Region& region = *found->second;
    check_access(region, endpoint, call,
                 reinterpret_cast<std::uintptr_t>(buffer.start) - reinterpret_cast<std::uintptr_t>(region.start),
                 buffer.length, buffer.access);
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
    return region.start + offset;
}

}  // namespace strict

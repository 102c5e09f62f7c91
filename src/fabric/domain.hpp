// What all endpoints of one rail share: the domain, the completion queue, the counters and the registered memory.
#pragma once

#include <rdma/fi_domain.h>
#include <rdma/fi_endpoint.h>

#include <deque>
#include <functional>
#include <utility>

#include "fabric/rail.hpp"

namespace railshmem {

struct CloseHandle {
    void operator()(auto* object) const { fi_close(&object->fid); }
};
template <class T>
using Handle = std::unique_ptr<T, CloseHandle>;

// Whatever opens or registers throws NicError.
class Domain {
public:
    struct Region {
        std::span<std::byte> memory;
        bool is_exposed;
        Handle<fid_mr> handle;
        RemoteKey key;
    };

    // `counts`: the counters are wanted, if the provider has any.
    Domain(const Nic& nic, const Provider& provider, std::size_t queue_size, Wakeup wakeup, bool counts);

    [[nodiscard]] const Nic& nic() const { return nic_; }
    [[nodiscard]] fi_info& info() const { return *info_; }
    [[nodiscard]] fid_fabric* fabric() const { return fabric_.get(); }
    [[nodiscard]] fid_domain* get() const { return domain_.get(); }
    [[nodiscard]] fid_cq* queue() const { return queue_.get(); }
    [[nodiscard]] int queue_descriptor() const { return queue_descriptor_; }
    // Whether local buffers are quicker for being registered, though they need not be.
    [[nodiscard]] bool takes_descriptors() const { return takes_descriptors_; }
    [[nodiscard]] std::optional<std::array<std::uint64_t, 2>> counters() const;

    void check(long status, const char* call) const;
    template <class T, class Open>
    Handle<T> open(const char* call, Open function) const {
        T* object = nullptr;
        check(function(&object), call);
        return Handle<T>(object);
    }
    [[nodiscard]] std::string name_of(fid& endpoint) const;

    // Calls `listen`, which opens an endpoint at the address of its argument, until that works for one of the ports.
    void on_free_port(PortRange ports, const std::function<void(fi_info&)>& listen) const;

    // To the queue and the counters. Returns 0 or an error.
    int bind(fid_ep& endpoint) const;

    // `endpoint` is for providers that bind regions to one.
    Region make_region(std::span<std::byte> memory, const Residence& residence, std::uint64_t access, fid_ep* endpoint);
    const Region& keep(Region region) { return regions_.emplace_back(std::move(region)); }
    void close_regions() { regions_.clear(); }
    // Null if there is none.
    [[nodiscard]] const Region* region_holding(const void* data, std::size_t size) const;
    [[nodiscard]] const Region* exposed_region(std::uint64_t key) const;

private:
    const Nic& nic_;
    const Provider& provider_;
    Info info_;
    // Declared in the order of opening, and closed in the opposite one.
    Handle<fid_fabric> fabric_;
    Handle<fid_domain> domain_;
    Handle<fid_cq> queue_;
    std::array<Handle<fid_cntr>, 2> counters_;  // of puts, and of gets
    std::deque<Region> regions_;
    int queue_descriptor_ = -1;
    bool takes_descriptors_ = false;
};

}  // namespace railshmem

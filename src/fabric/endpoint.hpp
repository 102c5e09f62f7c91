// The libfabric objects of one rail: its domain, endpoint, completion queue, put and get counters, and registrations.
#pragma once

#include <rdma/fi_domain.h>
#include <rdma/fi_endpoint.h>

#include <vector>

#include "fabric/rail.hpp"

namespace railshmem {

// Whatever opens, registers or inserts throws NicError.
class Endpoint {
public:
    Endpoint(const Nic& nic, const Provider& provider, std::size_t queue_depth, const std::string& wanted_name = {});
    Endpoint(const Endpoint&) = delete;
    Endpoint& operator=(const Endpoint&) = delete;
    ~Endpoint();

    [[nodiscard]] const Nic& nic() const { return *nic_; }
    [[nodiscard]] fid_domain* domain() const { return domain_.get(); }
    [[nodiscard]] fid_ep* get() const { return endpoint_.get(); }
    [[nodiscard]] fid_cq* queue() const { return queue_.get(); }

    enum Counter : std::uint8_t { puts, gets };
    [[nodiscard]] std::uint64_t completed(Counter counter) const;

    [[nodiscard]] const std::string& name() const { return name_; }
    FabricAddress insert(const std::string& name);

    void shut();
    // One with the same name, addresses and registered memory, for after shut.
    [[nodiscard]] std::unique_ptr<Endpoint> successor() const;
    // Of what is exposed.
    [[nodiscard]] std::vector<RemoteKey> keys() const;

    RemoteKey expose(std::span<std::byte> memory, Residence residence);
    void register_local(std::span<std::byte> memory, Residence residence);
    // The descriptor of the registration that holds the bytes, or null.
    [[nodiscard]] void* descriptor_of(const void* data, std::size_t size) const;

    [[nodiscard]] int wakeup_descriptor() const { return wakeup_descriptor_; }
    bool may_sleep();

private:
    struct Close {
        void operator()(auto* object) const { fi_close(&object->fid); }
    };
    template <class T>
    using Handle = std::unique_ptr<T, Close>;

    struct Region {
        std::span<std::byte> memory;
        Residence residence;
        bool is_exposed;
        Handle<fid_mr> handle{};
    };

    void check(long status, const char* call) const;
    template <class T, class Open>
    Handle<T> open(const char* call, Open function) const;
    Handle<fid_cq> open_queue(std::size_t depth, bool with_descriptor);
    const Region& add_region(Region region);
    [[nodiscard]] RemoteKey key_of(const Region& region) const;

    const Nic* nic_;
    const Provider* provider_;
    std::size_t queue_depth_;
    Info info_;
    // Declared in the order of opening, and closed in the opposite one.
    Handle<fid_fabric> fabric_;
    Handle<fid_domain> domain_;
    Handle<fid_av> addresses_;
    Handle<fid_cq> queue_;
    Handle<fid_cq> spare_queue_;
    Handle<fid_cntr> put_counter_;
    Handle<fid_cntr> get_counter_;
    Handle<fid_ep> endpoint_;
    std::vector<Region> regions_;
    std::string name_;
    std::vector<std::pair<std::string, FabricAddress>> inserted_;
    std::array<std::uint64_t, 2> completed_before_{};
    int wakeup_descriptor_ = -1;
};

}  // namespace railshmem

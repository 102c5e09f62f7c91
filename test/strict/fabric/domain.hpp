// A fabric, a domain, and the passive objects of a domain.
#pragma once

#include <rdma/fi_domain.h>

#include <deque>
#include <map>
#include <mutex>
#include <set>
#include <vector>

#include "chance.hpp"
#include "object.hpp"
#include "wire.hpp"

namespace strict {

struct Endpoint;
struct Region;

struct Fabric : Object<Fabric, fid_fabric> {
    static constexpr const char* noun = "fabric";
    explicit Fabric(void* context);
};

struct Domain : Object<Domain, fid_domain> {
    static constexpr const char* noun = "domain";
    Domain(Fabric& parent, const fi_info& chosen, void* context);

    [[nodiscard]] bool demands(int mr_mode) const { return (info->domain_attr->mr_mode & mr_mode) != 0; }

    static int open_calls(fid_t domain, const char* name, std::uint64_t, void** calls, void*);

    // Stores the updates of fetching atomics, which cxi may hold until something else reaches memory through it.
    void write_back();

    // Nothing moves but in here, as FI_PROGRESS_MANUAL allows.
    void progress();

    Use<Fabric> fabric;
    Info info;
    std::mutex mutex;  // guards all objects of the domain
    std::atomic<int> data_calls = 0;
    Chance chance;
    std::vector<Endpoint*> endpoints;
    std::map<std::uint64_t, Region*> regions_by_key;
    std::map<void*, Region*> regions_by_descriptor;
    std::size_t counters = 0;
    std::set<void*> contexts;           // of operations whose completion has not been read
    std::set<std::uintptr_t> changing;  // words between the read and the write of an incoherent atomic
    std::map<void*, std::pair<std::uint64_t, std::size_t>> cached;  // values and their sizes
    Delay eviction;
    bool takes_descriptors = false;
};

struct EventQueue : Object<EventQueue, fid_eq> {
    static constexpr const char* noun = "event queue";
    EventQueue(Fabric& parent, void* context);

    Use<Fabric> fabric;
    int error = 0;
};

// Held during each transfer call and each poll.
class DataCall {
public:
    explicit DataCall(Domain& domain);
    DataCall(const DataCall&) = delete;
    DataCall& operator=(const DataCall&) = delete;
    ~DataCall();

private:
    Domain& domain_;
};

struct AddressVector : Object<AddressVector, fid_av> {
    static constexpr const char* noun = "address vector";
    AddressVector(Domain& parent, const fi_av_attr& attributes, void* context);

    [[nodiscard]] Address find(fi_addr_t handle) const;

    Use<Domain> domain;
    fi_addr_t first;  // only a table has to count from 0
    std::vector<Address> addresses;
};

struct Queue : Object<Queue, fid_cq> {
    static constexpr const char* noun = "completion queue";
    Queue(Domain& parent, const fi_cq_attr& attributes, void* context);

    // Takes room for an operation's entry, and its context, until that entry is read. False means "try again".
    bool reserve(const char* call, void* context);
    void release(void* context);

    Use<Domain> domain;
    std::size_t size;
    std::size_t reserved = 0;
    std::deque<fi_cq_err_entry> entries;
};

struct Counter : Object<Counter, fid_cntr> {
    static constexpr const char* noun = "counter";
    Counter(Domain& parent, void* context);
    ~Counter();

    Use<Domain> domain;
    std::uint64_t successes = 0;
    std::uint64_t errors = 0;
};

}  // namespace strict

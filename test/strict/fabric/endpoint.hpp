// An endpoint. endpoint.cpp takes libfabric's calls, initiator.cpp follows an operation to its completion, and
// target.cpp carries out what arrives.
#pragma once

#include <rdma/fi_endpoint.h>

#include <list>
#include <memory>

#include "domain.hpp"
#include "region.hpp"

namespace strict {

// The width of an atomic, or 0 if it is not offered. The flags are those of fi_query_atomic.
std::size_t atomic_size(fi_datatype type, fi_op operation, std::uint64_t flags);

struct Operation {
    const char* call;
    void* context;
    std::uint64_t flags;
    Header request = {};
    std::vector<Buffer> sources = {};
    Buffer result = {};
    Bytes sent = {};  // the sources as they were posted
    bool may_complete = false;
    Bytes answer = {};
    int error = 0;
    Delay delay = {};
};

struct Arrival : Packet {
    Delay delay;
    bool begun = false;  // a write or an atomic takes effect in two steps
    std::size_t cut = 0;
    std::uint64_t old_value = 0;
};

struct Endpoint : Object<Endpoint, fid_ep> {
    static constexpr const char* noun = "endpoint";
    Endpoint(Domain& parent, const fi_info& chosen, void* context);
    ~Endpoint();

    int bind(struct fid& other, std::uint64_t flags);
    int enable();

    ssize_t transmit(Operation operation, fi_addr_t peer);
    ssize_t receive(Operation operation);
    void progress();
    [[nodiscard]] bool receives_into(const Region& region) const;

    Use<Domain> domain;
    Info info;
    std::unique_ptr<Wire> wire;  // once enabled
    bool may_share_memory = true;
    bool may_call_cuda = true;

private:
    ssize_t admit(const Operation& operation, Queue& queue, std::size_t queued);
    void ring();
    void report_stray_error(int error);
    void complete(const Operation& operation);

    void accept(Packet packet);
    void serve();
    bool advance(Arrival& arrival);
    bool deliver(const Arrival& message);
    bool write(Arrival& arrival);
    bool change(Arrival& arrival);
    void clear_bus();

    Use<AddressVector> vector_;
    Use<EventQueue> events_;
    Use<Queue> transmit_queue_, receive_queue_;
    Use<Counter> write_counter_, read_counter_;
    bool selective_ = false;
    std::uint64_t next_operation_ = 0;
    std::map<std::uint64_t, Operation> operations_;
    std::vector<std::pair<Address, std::uint64_t>> unrung_;
    std::deque<Operation> receives_;
    std::list<Arrival> arrivals_;
    // Writes to a GPU that have completed. Only a read of a GPU's memory pushes them over the bus.
    std::vector<std::pair<char*, Bytes>> on_bus_;
};

}  // namespace strict

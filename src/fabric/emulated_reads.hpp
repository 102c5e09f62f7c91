// Before libfabric 1.18, tcp and net free a read twice if its connection is closed while the data arrives. So there a
// read is a request in a message, and its target writes the data back. Nothing above the rail can tell.
#pragma once

#include <rdma/fi_rma.h>

#include <vector>

#include "fabric/domain.hpp"

namespace railshmem {

// The top bits of a completion's data tell what has come. The rest is a connection's id, or a read's context.
enum class RemoteData : std::uint64_t { numbered_write, read_request, read_answer };
constexpr unsigned remote_data_bits = 62;

struct ReadRequest {
    fi_rma_iov from;
    std::uint64_t to;
    std::uint64_t key;
    std::uint64_t context;
};

constexpr std::uint64_t data_of(RemoteData kind, std::uint64_t value) {
    return static_cast<std::uint64_t>(kind) << remote_data_bits | value;
}

class EmulatedReads {
public:
    // For a destination that is not registered. Returns what a post does.
    long ask(Domain& domain, const Connection& connection, const fi_msg_rma& read);
    // A request that reaches outside the exposed memory is dropped.
    static void serve(const Domain& domain, const Connection& connection, std::span<const std::byte> request);

    void finish(const void* context) {
        if (!registrations_.empty())
            std::erase_if(registrations_, [&](const auto& one) { return one.context == context; });
    }
    void cancel(const Connection& connection) {
        std::erase_if(registrations_, [&](const auto& one) { return one.connection == &connection; });
    }

private:
    // Of a destination in the program's own memory, while its read is out.
    struct Registration {
        const void* context;
        const Connection* connection;
        Domain::Region region;
    };

    std::vector<Registration> registrations_;
};

}  // namespace railshmem

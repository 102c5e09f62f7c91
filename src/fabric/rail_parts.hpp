// The inside of a Rail, for the two sources that define it.
#pragma once

#include "base/containers.hpp"
#include "base/descriptor.hpp"
#include "fabric/connections.hpp"
#include "fabric/emulated_reads.hpp"

namespace railshmem {

// Providers refer to the receive buffers and their regions until the endpoints close, so those come last.
struct Rail::Parts {
    // Each buffer is a PostContext and then a message.
    struct ReceiveBuffers {
        ReceiveBuffers(std::size_t number, std::size_t message_size)
            : stride((sizeof(PostContext) + message_size + 63) / 64 * 64), size(number * stride), bytes(size) {
            for (std::size_t at = size; at > 0;) unposted.push_back(&bytes[at -= stride]);
        }
        [[nodiscard]] bool holds(const void* context) const {
            return reinterpret_cast<std::uintptr_t>(context) - reinterpret_cast<std::uintptr_t>(bytes.data()) < size;
        }

        std::size_t stride;
        std::size_t size;
        ZeroedArray<std::byte> bytes;
        std::vector<std::byte*> unposted;
        void* descriptor = nullptr;
    };

    Parts(const Nic& nic, const Provider& provider, Options options, const Limits& limits);
    Parts(const Parts&) = delete;
    Parts& operator=(const Parts&) = delete;
    ~Parts();

    void post_receives(std::size_t message_size);
    bool finds_error();
    Completion take_remote_data(const fi_cq_data_entry& entry);

    bool numbers_writes;
    bool emulates_reads;
    bool has_descriptors;
    ReceiveBuffers buffers;
    Domain domain;
    EmulatedReads reads;
    Handle<fid_eq> errors;  // that belong to no operation, on the providers that have such
    std::optional<Failure> error;
    unsigned idle_polls = 0;
    bool sets_sync_memops = false;
    Handle<fid_av> addresses;
    Handle<fid_ep> datagram_endpoint;
    std::unique_ptr<Connections> connections;  // null on a datagram rail
    fid_ep* receiver = nullptr;
    Descriptor both_queues;
    int wakeup = -1;
};

}  // namespace railshmem

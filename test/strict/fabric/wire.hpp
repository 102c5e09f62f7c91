// The real provider underneath. Every operation crosses it as a plain message, so that the layer above decides
// when, and in which order, things take effect.
#pragma once

#include <netinet/in.h>
#include <rdma/fabric.h>
#include <rdma/fi_domain.h>
#include <rdma/fi_endpoint.h>

#include <compare>
#include <cstdint>
#include <deque>
#include <map>
#include <memory>
#include <vector>

namespace strict {

struct FreeInfo {
    void operator()(fi_info* info) const { fi_freeinfo(info); }
};
using Info = std::unique_ptr<fi_info, FreeInfo>;

// The real provider's IPv4 interfaces. It is empty when libfabric asks us during this very call.
std::vector<Info> real_interfaces();

struct Address {
    in_addr_t host = 0;
    std::uint32_t port = 0;

    static Address of(const void* name);
    [[nodiscard]] sockaddr_in name() const;
    auto operator<=>(const Address&) const = default;
};

using Bytes = std::vector<char>;

enum class Kind : std::uint32_t { send, write, read, atomic, fetching_atomic, reply };
enum class Reply : std::uint32_t { never, on_arrival, on_delivery };

struct Header {
    Kind kind = Kind::reply;
    Reply reply = Reply::never;
    Address source = {};
    std::uint64_t operation = 0;  // the initiator's number for it
    std::uint64_t key = 0;
    std::uint64_t address = 0;
    std::uint64_t length = 0;
    int error = 0;             // in a reply
    std::uint64_t atomic = 0;  // an fi_op; the payload is its operand and then the value to compare with
};

struct Packet {
    Header header;
    Bytes payload;
};

class Wire {
public:
    explicit Wire(const fi_info& interface);

    [[nodiscard]] Address address() const { return address_; }

    // Packets to one peer arrive in order. Those to a peer that has gone are lost.
    void send(Address peer, Header header, const Bytes& payload);
    std::vector<Packet> poll();

private:
    struct Close {
        void operator()(auto* object) const { fi_close(&object->fid); }
    };
    template <class Object>
    using Handle = std::unique_ptr<Object, Close>;

    struct Peer {
        fi_addr_t handle = FI_ADDR_NOTAVAIL;
        std::deque<std::unique_ptr<Bytes>> waiting;
    };

    void flush(Peer& peer);
    void receive_into(Bytes& buffer);

    Address address_;
    std::map<Address, Peer> peers_;
    std::map<void*, std::unique_ptr<Bytes>> sending_;
    std::vector<Bytes> buffers_;
    Handle<fid_fabric> fabric_;
    Handle<fid_domain> domain_;
    Handle<fid_av> vector_;
    Handle<fid_cq> queue_;
    Handle<fid_ep> endpoint_;
};

}  // namespace strict

#include "wire.hpp"

#include <rdma/fi_cm.h>

#include <algorithm>
#include <array>
#include <cstring>

#include "profile.hpp"

namespace strict {
namespace {

void check(ssize_t status, const char* call) {
    if (status < 0) abort_with({call, " failed on the real provider: ", fi_strerror(static_cast<int>(-status))});
}

template <class Handle>
void open(Handle& handle, const char* call, auto opener) {
    typename Handle::pointer object = nullptr;
    check(opener(&object), call);
    handle.reset(object);
}

}  // namespace

std::vector<Info> real_interfaces() {
    thread_local bool asking = false;
    if (asking) return {};
    // libfabric 1.18 made net the new tcp.
    const char* const provider = fi_version() < FI_VERSION(1, 18) ? "net" : "tcp";
    const Info hints(fi_allocinfo());
    hints->caps = FI_MSG;
    hints->addr_format = FI_SOCKADDR_IN;
    hints->ep_attr->type = FI_EP_RDM;
    hints->tx_attr->msg_order = hints->rx_attr->msg_order = FI_ORDER_SAS;
    hints->fabric_attr->prov_name = strdup(provider);
    fi_info* found = nullptr;
    asking = true;
    fi_getinfo(FI_VERSION(1, 17), nullptr, nullptr, 0, hints.get(), &found);
    asking = false;
    const Info list(found);
    std::vector<Info> interfaces;
    for (const fi_info* each = found; each; each = each->next)
        if (std::strcmp(each->fabric_attr->prov_name, provider) == 0) interfaces.emplace_back(fi_dupinfo(each));
    return interfaces;
}

Address Address::of(const void* name) {
    sockaddr_in socket;
    std::memcpy(&socket, name, sizeof socket);
    require(socket.sin_family == AF_INET, "an address does not come from fi_getname");
    return {socket.sin_addr.s_addr, socket.sin_port};
}

sockaddr_in Address::name() const { return {AF_INET, static_cast<in_port_t>(port), {host}, {}}; }

Wire::Wire(const fi_info& interface) : buffers_(16, Bytes(sizeof(Header) + profile().transfer_size)) {
    const std::vector<Info> interfaces = real_interfaces();
    const auto real = std::find_if(interfaces.begin(), interfaces.end(), [&](const Info& each) {
        return Address::of(each->src_addr).host == Address::of(interface.src_addr).host;
    });
    require(real != interfaces.end(), "the interface ", interface.domain_attr->name, " has gone");
    fi_info* info = real->get();
    std::memcpy(info->src_addr, interface.src_addr, sizeof(sockaddr_in));  // it may name a port
    fi_av_attr vector{};
    fi_cq_attr queue{};
    queue.format = FI_CQ_FORMAT_MSG;
    open(fabric_, "fi_fabric", [&](auto out) { return fi_fabric(info->fabric_attr, out, nullptr); });
    open(domain_, "fi_domain", [&](auto out) { return fi_domain(fabric_.get(), info, out, nullptr); });
    open(vector_, "fi_av_open", [&](auto out) { return fi_av_open(domain_.get(), &vector, out, nullptr); });
    open(queue_, "fi_cq_open", [&](auto out) { return fi_cq_open(domain_.get(), &queue, out, nullptr); });
    open(endpoint_, "fi_endpoint", [&](auto out) { return fi_endpoint(domain_.get(), info, out, nullptr); });
    check(fi_ep_bind(endpoint_.get(), &vector_->fid, 0), "fi_ep_bind");
    check(fi_ep_bind(endpoint_.get(), &queue_->fid, FI_TRANSMIT | FI_RECV), "fi_ep_bind");
    check(fi_enable(endpoint_.get()), "fi_enable");
    sockaddr_in name{};
    std::size_t length = sizeof name;
    check(fi_getname(&endpoint_->fid, &name, &length), "fi_getname");
    address_ = Address::of(&name);
    for (Bytes& buffer : buffers_) receive_into(buffer);
}

void Wire::receive_into(Bytes& buffer) {
    check(fi_recv(endpoint_.get(), buffer.data(), buffer.size(), nullptr, FI_ADDR_UNSPEC, &buffer), "fi_recv");
}

void Wire::send(Address peer, Header header, const Bytes& payload) {
    const auto [entry, is_new] = peers_.try_emplace(peer);
    if (is_new) {
        const sockaddr_in name = peer.name();
        check(fi_av_insert(vector_.get(), &name, 1, &entry->second.handle, 0, nullptr), "fi_av_insert");
    }
    header.source = address_;
    auto bytes = std::make_unique<Bytes>(sizeof header + payload.size());
    std::memcpy(bytes->data(), &header, sizeof header);
    std::copy(payload.begin(), payload.end(), bytes->begin() + sizeof header);
    entry->second.waiting.push_back(std::move(bytes));
    flush(entry->second);
}

void Wire::flush(Peer& peer) {
    for (; !peer.waiting.empty(); peer.waiting.pop_front()) {
        Bytes* bytes = peer.waiting.front().get();
        const ssize_t status = fi_send(endpoint_.get(), bytes->data(), bytes->size(), nullptr, peer.handle, bytes);
        if (status == -FI_EAGAIN) return;
        if (status == 0) sending_[bytes] = std::move(peer.waiting.front());
    }
}

std::vector<Packet> Wire::poll() {
    std::vector<Packet> packets;
    std::array<fi_cq_msg_entry, 64> entries;
    const ssize_t count = fi_cq_read(queue_.get(), entries.data(), entries.size());
    if (fi_cq_err_entry error{}; count == -FI_EAVAIL && fi_cq_readerr(queue_.get(), &error, 0) == 1)
        if (error.op_context && sending_.erase(error.op_context) == 0)
            receive_into(*static_cast<Bytes*>(error.op_context));
    for (ssize_t i = 0; i < count; ++i) {
        if (sending_.erase(entries[i].op_context) != 0) continue;
        Bytes& buffer = *static_cast<Bytes*>(entries[i].op_context);
        Packet& packet = packets.emplace_back();
        std::memcpy(&packet.header, buffer.data(), sizeof(Header));
        packet.payload.assign(buffer.data() + sizeof(Header), buffer.data() + entries[i].len);
        receive_into(buffer);
    }
    for (auto& [address, peer] : peers_) flush(peer);
    return packets;
}

}  // namespace strict

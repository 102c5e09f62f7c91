#include "fabric/connections.hpp"

#include <rdma/fi_cm.h>

#include <cstring>

#include "base/descriptor.hpp"
#include "base/sanitizer.hpp"
#include "base/thread.hpp"

namespace railshmem {
namespace {

fid_ep* endpoint_of(const Connection& connection) { return static_cast<fid_ep*>(connection.endpoint); }

OpenedEndpoint open_endpoint(fid_domain* domain, fi_info& info, Connection* connection) {
    const ForeignLeaks leaks;
    info.ep_attr->rx_ctx_cnt = FI_SHARED_CONTEXT;
    fid_ep* endpoint = nullptr;
    const int status = fi_endpoint(domain, &info, &endpoint, connection);
    return {status, Handle<fid_ep>(status == 0 ? endpoint : nullptr)};
}

ConnectionEvent event_on(const fid& endpoint, ConnectionEvent::Kind kind) {
    return {kind, static_cast<const Connection*>(endpoint.context)->id};
}

}  // namespace

Connections::Connections(const Domain& domain, const Provider& provider, std::size_t receives, Rail::Options options)
    : domain_(domain), provider_(provider) {
    fid_fabric* const fabric = domain.fabric();
    fi_eq_attr attributes{};
    attributes.wait_obj = FI_WAIT_FD;
    // Before 1.20, fi_trywait leaves the descriptor of tcp and net readable for good. Only a wait on a set clears it.
    if (!provider.offloads_rma && fi_version() < FI_VERSION(1, 20)) {
        fi_wait_attr set{FI_WAIT_FD, 0};
        wait_set_ =
            domain.open<fid_wait>("fi_wait_open", [&](auto out) { return fabric->ops->wait_open(fabric, &set, out); });
        attributes.wait_obj = FI_WAIT_SET;
        attributes.wait_set = wait_set_.get();
    }
    events_ =
        domain.open<fid_eq>("fi_eq_open", [&](auto out) { return fi_eq_open(fabric, &attributes, out, nullptr); });
    domain.check(fi_control(wait_set_ ? &wait_set_->fid : &events_->fid, FI_GETWAIT, &descriptor_),
                 "fi_control(FI_GETWAIT)");

    fi_rx_attr receiving = *domain.info().rx_attr;
    receiving.size = receives;
    receiver_ = domain.open<fid_ep>("fi_srx_context",
                                    [&](auto out) { return fi_srx_context(domain.get(), &receiving, out, nullptr); });
    if (!options.listens) return;
    domain.on_free_port(options.ports, [&](fi_info& info) {
        listener_ =
            domain.open<fid_pep>("fi_passive_ep", [&](auto out) { return fi_passive_ep(fabric, &info, out, nullptr); });
        domain.check(fi_pep_bind(listener_.get(), &events_->fid, 0), "fi_pep_bind");
        domain.check(fi_listen(listener_.get()), "fi_listen");
    });
    name_ = domain.name_of(listener_->fid);
}

Connections::~Connections() {
    for (const Opening& opening : openings_) opening.endpoint.wait();
    for (Connection* connection : by_id_) {
        if (!connection) continue;
        shutdown(*connection);
        close(*connection);
    }
}

long Connections::adopt(Connection& connection, OpenedEndpoint opened) {
    auto& [status, endpoint] = opened;
    if (status == 0) status = fi_ep_bind(endpoint.get(), &events_->fid, 0);
    if (status == 0) status = fi_ep_bind(endpoint.get(), &receiver_->fid, 0);
    if (status == 0) status = domain_.bind(*endpoint);
    if (status == 0) status = fi_enable(endpoint.get());
    // The caller tries again as it does on a dead link, and so would hide a cause that lies on this host.
    if ((status == -FI_ENOMEM || status == -FI_ENODATA || status == -FI_ENOSYS) && !std::exchange(has_warned_, true))
        warn("cannot open an endpoint on NIC ", domain_.nic().name, ": ", Rail::error_text(status),
             ". Check ulimit -l; FI_LOG_LEVEL=info tells more.");
    if (status != 0) return status;
    if (connection.id >= by_id_.size()) by_id_.resize(connection.id + 1);
    by_id_[connection.id] = &connection;
    connection.endpoint = endpoint.release();
    return 0;
}

long Connections::connect(Connection& connection, const std::string& name, const Handshake& handshake,
                          bool may_be_dead) {
    const ForeignLeaks leaks;
    reserve_standard_descriptors();
    Info info(fi_dupinfo(&domain_.info()));
    if (!info) return -FI_ENOMEM;
    std::free(info->dest_addr);
    info->dest_addr = std::malloc(name.size());
    if (!info->dest_addr) return -FI_ENOMEM;
    info->dest_addrlen = name.copy(static_cast<char*>(info->dest_addr), name.size());
    std::packaged_task open([domain = domain_.get(), info = std::move(info), owner = &connection] {
        return open_endpoint(domain, *info, owner);
    });
    std::future<OpenedEndpoint> endpoint = open.get_future();
    // The versions in question allow control calls from any thread.
    if (may_be_dead && fi_version() < provider_.resolves_aside_since) {
        openings_.push_back({&connection, name, handshake, std::move(endpoint)});
        start_thread("shmem-connect", std::move(open)).detach();
        return 0;
    }
    open();
    const long status = adopt(connection, endpoint.get());
    return status != 0 ? status : fi_connect(endpoint_of(connection), name.data(), &handshake, sizeof handshake);
}

std::optional<ConnectionEvent> Connections::finish_openings() {
    for (auto each = openings_.begin(); each != openings_.end();) {
        if (each->endpoint.wait_for(std::chrono::seconds(0)) != std::future_status::ready) {
            ++each;
            continue;
        }
        Opening opening = std::move(*each);
        each = openings_.erase(each);
        Connection* const connection = opening.connection;
        if (connection &&
            (adopt(*connection, opening.endpoint.get()) != 0 ||
             fi_connect(endpoint_of(*connection), opening.name.data(), &opening.handshake, sizeof(Handshake)) != 0))
            return ConnectionEvent{ConnectionEvent::Kind::broken, connection->id};
    }
    return {};
}

long Connections::accept(Connection& connection, const Handshake& handshake) {
    const ForeignLeaks leaks;
    OpenedEndpoint opened = open_endpoint(domain_.get(), *request_, &connection);
    opened.endpoint ? request_.reset() : reject();
    const long status = adopt(connection, std::move(opened));
    return status != 0 ? status : fi_accept(endpoint_of(connection), &handshake, sizeof handshake);
}

void Connections::reject() {
    fi_reject(listener_.get(), request_->handle, nullptr, 0);
    request_.reset();
}

void Connections::rearm() {
    fid* waited = &events_->fid;
    wait_set_ ? wait_set_->ops->wait(wait_set_.get(), 0) : fi_trywait(domain_.fabric(), &waited, 1);
}

std::optional<ConnectionEvent> Connections::next_event() {
    using Kind = ConnectionEvent::Kind;
    const ForeignLeaks leaks;
    if (const std::optional<ConnectionEvent> event = finish_openings()) return event;
    reserve_standard_descriptors();
    alignas(fi_eq_cm_entry) std::array<std::byte, sizeof(fi_eq_cm_entry) + 256> bytes;
    // Whatever comes while the descriptor is cleared is found by the read that follows.
    for (bool is_rearmed = false;;) {
        std::uint32_t kind = 0;
        const long size = fi_eq_read(events_.get(), &kind, bytes.data(), bytes.size(), 0);
        if (size == -FI_EAVAIL) {
            fi_eq_err_entry failure{};
            if (fi_eq_readerr(events_.get(), &failure, 0) < 0) return {};
            if (failure.fid && failure.fid->fclass == FI_CLASS_EP) return event_on(*failure.fid, Kind::broken);
            continue;
        }
        if (size < 0) {
            if (std::exchange(is_rearmed, true)) return {};
            rearm();
            continue;
        }
        fi_eq_cm_entry* const entry = std::launder(reinterpret_cast<fi_eq_cm_entry*>(bytes.data()));
        if (kind == FI_CONNREQ) request_.reset(entry->info);
        if (kind != FI_CONNREQ && kind != FI_CONNECTED && kind != FI_SHUTDOWN) continue;
        ConnectionEvent event = kind == FI_CONNREQ
                                    ? ConnectionEvent{Kind::request}
                                    : event_on(*entry->fid, kind == FI_CONNECTED ? Kind::established : Kind::broken);
        if (static_cast<std::size_t>(size) >= sizeof *entry + sizeof(Handshake))
            std::memcpy(&event.handshake, bytes.data() + sizeof *entry, sizeof(Handshake));
        return event;
    }
}

// A child process holds the socket too, so a close alone would end nothing. And verbs returns a receive buffer that is
// half filled only after a shutdown.
void Connections::shutdown(const Connection& connection) {
    const ForeignLeaks leaks;
    if (connection.endpoint) fi_shutdown(endpoint_of(connection), 0);
}

void Connections::close(Connection& connection) {
    for (Opening& opening : openings_)
        if (opening.connection == &connection) opening.connection = nullptr;
    if (connection.endpoint) fi_close(&endpoint_of(connection)->fid);
    connection.endpoint = nullptr;
}

}  // namespace railshmem

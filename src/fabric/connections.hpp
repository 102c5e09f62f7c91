// The connected endpoints of one rail, with their listener, their event queue and their shared receive context.
#pragma once

#include <future>
#include <list>
#include <vector>

#include "fabric/domain.hpp"

namespace railshmem {

struct OpenedEndpoint {
    int status;
    Handle<fid_ep> endpoint;  // null unless that is 0
};

// The calls are those of Rail.
class Connections {
public:
    // Throws NicError.
    Connections(const Domain& domain, const Provider& provider, std::size_t receives, Rail::Options options);
    Connections(const Connections&) = delete;
    Connections& operator=(const Connections&) = delete;
    ~Connections();

    [[nodiscard]] const std::string& name() const { return name_; }
    [[nodiscard]] fid_ep* receiver() const { return receiver_.get(); }
    [[nodiscard]] int descriptor() const { return descriptor_; }
    [[nodiscard]] fid& events() const { return events_->fid; }
    // Null if there is none with that id.
    [[nodiscard]] Connection* find(std::uint64_t id) const { return id < by_id_.size() ? by_id_[id] : nullptr; }

    long connect(Connection& connection, const std::string& name, const Handshake& handshake, bool may_be_dead);
    long accept(Connection& connection, const Handshake& handshake);
    void reject();
    std::optional<ConnectionEvent> next_event();
    static void shutdown(const Connection& connection);
    void close(Connection& connection);

private:
    // An endpoint that a thread is opening.
    struct Opening {
        Connection* connection;  // null once it is given up
        std::string name;
        Handshake handshake;
        std::future<OpenedEndpoint> endpoint;
    };

    long adopt(Connection& connection, OpenedEndpoint opened);
    std::optional<ConnectionEvent> finish_openings();
    void rearm();

    const Domain& domain_;
    const Provider& provider_;
    Handle<fid_wait> wait_set_;
    Handle<fid_eq> events_;
    Handle<fid_pep> listener_;
    Handle<fid_ep> receiver_;
    std::string name_;
    int descriptor_ = -1;
    Info request_;  // the last one, until it is accepted or rejected
    std::vector<Connection*> by_id_;
    std::list<Opening> openings_;
    bool has_warned_ = false;
};

}  // namespace railshmem

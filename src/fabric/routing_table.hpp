// Asks the kernel which way a packet would leave this host. Nothing is sent.
#pragma once

#include <map>
#include <mutex>
#include <string>

#include "base/descriptor.hpp"
#include "base/ip_address.hpp"

namespace railshmem {

// It remembers the answers. Any thread may ask.
class RoutingTable {
public:
    struct Route {
        unsigned interface = 0;   // its index, or 0 if there is no route through exactly one
        bool is_default = false;  // the host's own; one in a table for some source address does not count
        bool is_local = false;
    };

    // Throws Error.
    RoutingTable();

    // With a `from` that is not IP, the kernel chooses the source.
    Route find(const IpAddress& from, const IpAddress& to);

    // Whether a route other than the default one leads from the interface's address out of that interface.
    bool leads_out_of(const std::string& interface, const IpAddress& from, const IpAddress& to);

    [[nodiscard]] unsigned index_of(const std::string& interface) const;

private:
    [[nodiscard]] Route ask(const IpAddress& from, const IpAddress& to) const;

    Descriptor socket_;
    std::mutex mutex_;
    std::map<std::pair<IpAddress, IpAddress>, Route> known_;
};

}  // namespace railshmem

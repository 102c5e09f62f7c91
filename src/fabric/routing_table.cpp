#include "fabric/routing_table.hpp"

#include <linux/rtnetlink.h>
#include <net/if.h>
#include <sys/ioctl.h>
#include <sys/socket.h>

#include <cstring>

#include "base/error.hpp"

namespace railshmem {
namespace {

struct Message {
    nlmsghdr header;
    rtmsg route;
    std::array<std::byte, 1024> attributes;

    // Returns the address's length in bits.
    std::uint8_t add(unsigned short type, const IpAddress& address) {
        const rtattr attribute{static_cast<unsigned short>(RTA_LENGTH(address.size)), type};
        std::byte* end = reinterpret_cast<std::byte*>(this) + header.nlmsg_len;
        std::memcpy(end, &attribute, sizeof attribute);
        std::memcpy(end + sizeof attribute, address.bytes.data(), address.size);
        header.nlmsg_len += attribute.rta_len;
        return 8 * address.size;
    }
};

}  // namespace

RoutingTable::RoutingTable() : socket_(socket(AF_NETLINK, SOCK_RAW | SOCK_CLOEXEC, NETLINK_ROUTE)) {
    if (socket_.get() < 0) throw Error("cannot read this host's routes: ", system_error_text());
}

// The kernel has queued its answer by the time that send returns.
RoutingTable::Route RoutingTable::ask(const IpAddress& from, const IpAddress& to) const {
    Message message{};
    message.header = {NLMSG_LENGTH(sizeof(rtmsg)), RTM_GETROUTE, NLM_F_REQUEST, 0, 0};
    message.route.rtm_family = to.size == 4 ? AF_INET : AF_INET6;
    message.route.rtm_flags = RTM_F_FIB_MATCH;
    message.route.rtm_dst_len = message.add(RTA_DST, to);
    if (from.is_ip()) message.route.rtm_src_len = message.add(RTA_SRC, from);
    if (send(socket_.get(), &message, message.header.nlmsg_len, 0) < 0) return {};
    long left = recv(socket_.get(), &message, sizeof message, MSG_DONTWAIT) - long{offsetof(Message, attributes)};
    if (left < 0 || message.header.nlmsg_type != RTM_NEWROUTE) return {};

    Route route{.is_default = message.route.rtm_dst_len == 0 && message.route.rtm_table == RT_TABLE_MAIN,
                .is_local = message.route.rtm_type == RTN_LOCAL};
    for (rtattr* attribute = RTM_RTA(&message.route); RTA_OK(attribute, left); attribute = RTA_NEXT(attribute, left))
        if (attribute->rta_type == RTA_OIF) std::memcpy(&route.interface, RTA_DATA(attribute), sizeof route.interface);
    return route;
}

RoutingTable::Route RoutingTable::find(const IpAddress& from, const IpAddress& to) {
    const std::lock_guard guard(mutex_);
    const auto [entry, is_new] = known_.try_emplace({from, to});
    if (is_new) entry->second = ask(from, to);
    return entry->second;
}

bool RoutingTable::leads_out_of(const std::string& interface, const IpAddress& from, const IpAddress& to) {
    if (!to.is_ip() || from.size != to.size) return false;
    const Route route = find(from, to);
    return route.interface != 0 && !route.is_default && route.interface == index_of(interface);
}

// if_nametoindex would need a descriptor of its own, and a large job may have none left.
unsigned RoutingTable::index_of(const std::string& interface) const {
    ifreq request{};
    interface.copy(request.ifr_name, sizeof request.ifr_name - 1);
    return ioctl(socket_.get(), SIOCGIFINDEX, &request) == 0 ? static_cast<unsigned>(request.ifr_ifindex) : 0;
}

}  // namespace railshmem

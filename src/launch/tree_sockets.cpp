#include "launch/tree_sockets.hpp"

#include <arpa/inet.h>
#include <ifaddrs.h>
#include <net/if.h>
#include <netinet/tcp.h>
#include <sys/un.h>

#include <fstream>

#include "base/blob.hpp"
#include "base/clock.hpp"
#include "base/random.hpp"
#include "launch/sockets.hpp"

namespace railshmem {
namespace {

constexpr int fan_out = 16;
// All PEs have just left the gather, so only a crowded host needs more than moments.
constexpr Seconds connection_limit = 60;

struct Introduction {
    std::uint64_t host;
    int pe;
    int pes;
};

// How to reach a parent. It speaks first, so that a stranger at one of these addresses is told nothing.
struct Invitation {
    std::uint64_t greeting = 0;  // also the name of its local socket
    std::uint64_t token = 0;
    std::array<in_addr, 16> ipv4{};  // the unused ones are 0
    std::array<in6_addr, 2> ipv6{};
    std::uint64_t port = 0;
};

struct Answer {
    std::uint64_t token;
    std::int64_t pe;
};

union Address {
    sockaddr_un local{};
    sockaddr any;
    sockaddr_in ipv4;
    sockaddr_in6 ipv6;
};

Address local_address(const Invitation& invitation) {
    Address address;
    address.local.sun_family = AF_UNIX;
    concat("railshmem-", invitation.greeting).copy(address.local.sun_path + 1, sizeof address.local.sun_path - 1);
    return address;
}

Address ip_address(sa_family_t family, std::uint64_t port) {
    static_assert(offsetof(sockaddr_in, sin_port) == offsetof(sockaddr_in6, sin6_port));
    Address address;
    address.ipv4.sin_family = family;
    address.ipv4.sin_port = htons(static_cast<std::uint16_t>(port));
    return address;
}

Descriptor open_socket(sa_family_t family) {
    Descriptor opened(socket(family, SOCK_STREAM | SOCK_CLOEXEC, 0));
    if (opened.get() < 0 && errno != EAFNOSUPPORT) throw Error("cannot open a socket: ", system_error_text());
    const int yes = 1;
    setsockopt(opened.get(), IPPROTO_TCP, TCP_NODELAY, &yes, sizeof yes);  // Accepted ones inherit it.
    setsockopt(opened.get(), SOL_SOCKET, SO_REUSEADDR, &yes, sizeof yes);
    return opened;
}

// Not open if the address is taken.
Descriptor listen_at(const Address& address) {
    Descriptor listener = open_socket(address.any.sa_family);
    const int no = 0;
    setsockopt(listener.get(), IPPROTO_IPV6, IPV6_V6ONLY, &no, sizeof no);
    const bool listens =
        bind(listener.get(), &address.any, sizeof address.local) == 0 && listen(listener.get(), SOMAXCONN) == 0;
    return listens ? std::move(listener) : Descriptor();
}

// Returns whether any is of IPv6.
bool list_addresses(Invitation& invitation) {
    ifaddrs* list = nullptr;
    if (getifaddrs(&list) != 0) throw Error("cannot list this host's addresses: ", system_error_text());
    std::size_t ipv4 = 0;
    std::size_t ipv6 = 0;
    for (const ifaddrs* one = list; one; one = one->ifa_next) {
        if (!one->ifa_addr || (one->ifa_flags & (IFF_RUNNING | IFF_LOOPBACK)) != IFF_RUNNING) continue;
        const Address& address = *reinterpret_cast<const Address*>(one->ifa_addr);
        if (address.any.sa_family == AF_INET && ipv4 < invitation.ipv4.size())
            invitation.ipv4.at(ipv4++) = address.ipv4.sin_addr;
        if (address.any.sa_family == AF_INET6 && ipv6 < invitation.ipv6.size() &&
            !IN6_IS_ADDR_LINKLOCAL(&address.ipv6.sin6_addr))
            invitation.ipv6.at(ipv6++) = address.ipv6.sin6_addr;
    }
    freeifaddrs(list);
    return ipv6 > 0;
}

Descriptor listen_on_tcp(Invitation& invitation, PortRange ports) {
    const sa_family_t family = list_addresses(invitation) ? AF_INET6 : AF_INET;
    for (unsigned port = ports.first; port <= ports.last; ++port) {
        Address address = ip_address(family, port);
        Descriptor listener = listen_at(address);
        if (socklen_t size = sizeof address; getsockname(listener.get(), &address.any, &size) != 0) continue;
        invitation.port = ntohs(address.ipv4.sin_port);
        return listener;
    }
    throw Error("no TCP port is free for the PEs of other hosts to connect to. Widen SHMEM_OFI_PORTS, or unset it.");
}

std::vector<Address> tcp_addresses(const Invitation& invitation) {
    std::vector<Address> addresses;
    for (const in_addr one : invitation.ipv4)
        if (one.s_addr != 0) addresses.emplace_back(ip_address(AF_INET, invitation.port)).ipv4.sin_addr = one;
    for (const in6_addr& one : invitation.ipv6)
        if (!IN6_IS_ADDR_UNSPECIFIED(&one))
            addresses.emplace_back(ip_address(AF_INET6, invitation.port)).ipv6.sin6_addr = one;
    return addresses;
}

void limit_waits(const Descriptor& socket, Seconds limit) {
    const timeval time{static_cast<time_t>(limit), static_cast<suseconds_t>(limit * 1e6) % 1'000'000};
    for (const int option : {SO_SNDTIMEO, SO_RCVTIMEO})
        setsockopt(socket.get(), SOL_SOCKET, option, &time, sizeof time);
}

// Any of a host's addresses may lead nowhere, so each gets little time at first.
Descriptor connect_to_parent(int pe, int parent, const Invitation& invitation, bool is_near) {
    const std::vector<Address> addresses = is_near ? std::vector{local_address(invitation)} : tcp_addresses(invitation);
    const Seconds deadline = now() + connection_limit;
    std::string cause = "it has no address";
    for (Seconds patience = is_near ? 4 : 0.25; patience < connection_limit && now() < deadline; patience *= 2) {
        for (const Address& address : addresses) {
            Descriptor socket = open_socket(address.any.sa_family);
            limit_waits(socket, patience);
            std::uint64_t greeting = 0;
            errno = ECONNRESET;
            if (connect(socket.get(), &address.any, sizeof address.local) == 0 &&
                receive_all(socket.get(), &greeting, sizeof greeting) && greeting == invitation.greeting &&
                send_all(socket.get(), to_blob(Answer{invitation.token, pe}))) {
                limit_waits(socket, 0);
                return socket;
            }
            cause = system_error_text(errno == EINPROGRESS || errno == EAGAIN ? ETIMEDOUT : errno);
        }
    }
    if (is_near)
        throw Error("cannot connect to PE ", parent, " on this host: ", cause, ". Look for an earlier message.");
    throw Error("cannot connect to PE ", parent, " on TCP port ", invitation.port, " of its host: ", cause,
                ". Let the hosts reach each other by IP, or name ports that the firewall allows in SHMEM_OFI_PORTS.");
}

void accept_children(std::span<TreeSocket> children, std::vector<Descriptor> sockets, const Invitation& invitation) {
    const std::size_t listeners = sockets.size();  // Behind them stand the connections that have yet to answer.
    const auto is_missing = [](const TreeSocket& child) { return child.socket.get() < 0; };
    for (const Seconds deadline = now() + 2 * connection_limit;;) {
        const auto missing = std::find_if(children.begin(), children.end(), is_missing);
        if (missing == children.end()) return;
        if (now() > deadline)
            throw Error("PE ", missing->pe, " has not connected to this one. Look for an earlier message of that PE.");
        std::vector<pollfd> watched;
        watched.reserve(sockets.size());
        for (const Descriptor& socket : sockets) watched.push_back({socket.get(), POLLIN, 0});
        sleep_on(watched, 1);
        for (std::size_t i = watched.size(); i-- > 0;) {
            if (watched[i].revents == 0) continue;
            if (i < listeners) {
                Descriptor accepted(accept4(watched[i].fd, nullptr, nullptr, SOCK_CLOEXEC));
                if (send_all(accepted.get(), to_blob(invitation.greeting))) sockets.push_back(std::move(accepted));
                continue;
            }
            Answer answer{};
            if (recv(watched[i].fd, &answer, sizeof answer, 0) == sizeof answer && answer.token == invitation.token)
                for (TreeSocket& child : children)
                    if (child.pe == answer.pe) child.socket = std::move(sockets[i]);
            sockets.erase(sockets.begin() + static_cast<std::ptrdiff_t>(i));
        }
    }
}

}  // namespace

std::uint64_t host_identity() {
    std::string boot;
    std::ifstream("/proc/sys/kernel/random/boot_id") >> boot;
    struct stat network{};
    stat("/proc/self/ns/net", &network);
    return std::hash<std::string>()(concat(boot, ' ', network.st_ino, ' ', host_name()));
}

std::vector<TreeSocket> connect_tree(int pe, int pes, const TreeGather& gather, PortRange ports) {
    std::vector<int> neighbours;
    if (pe > 0) neighbours.push_back((pe - 1) / fan_out);
    const std::size_t parents = neighbours.size();
    for (long child = long{pe} * fan_out + 1; child <= (long{pe} + 1) * fan_out && child < pes; ++child)
        neighbours.push_back(static_cast<int>(child));

    const std::uint64_t host = host_identity();
    const std::vector<std::string> introductions = gather(to_blob(Introduction{host, pe, pes}), neighbours);
    std::vector<TreeSocket> tree;
    std::vector<bool> is_near;
    for (const int neighbour : neighbours) {
        const auto theirs = from_blob<Introduction>(introductions[tree.size()]);
        if (theirs.pe != neighbour || theirs.pes != pes)
            throw Error("the process of rank ", neighbour, " is PE ", theirs.pe, " of ", theirs.pes,
                        ", and this one PE ", pe, " of ", pes, ". Give each its rank, and all the same count.");
        tree.push_back({neighbour, Descriptor()});
        is_near.push_back(theirs.host == host);
    }

    Invitation mine{secret_number(), secret_number()};
    std::vector<Descriptor> listeners;
    const auto first_child = is_near.begin() + static_cast<std::ptrdiff_t>(parents);
    if (std::count(first_child, is_near.end(), true) > 0 &&
        listeners.emplace_back(listen_at(local_address(mine))).get() < 0)
        throw Error("cannot listen on a local socket: ", system_error_text());
    if (std::count(first_child, is_near.end(), false) > 0) listeners.push_back(listen_on_tcp(mine, ports));
    neighbours.resize(parents);
    const std::vector<std::string> invitations = gather(to_blob(mine), neighbours);

    if (parents > 0)
        tree[0].socket = connect_to_parent(pe, tree[0].pe, from_blob<Invitation>(invitations[0]), is_near[0]);
    accept_children(std::span(tree).subspan(parents), std::move(listeners), mine);
    return tree;
}

}  // namespace railshmem

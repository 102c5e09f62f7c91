#include "fabric/sockets.hpp"

#include <fcntl.h>

#include <filesystem>

#include "base/descriptor.hpp"
#include "fabric/host_interfaces.hpp"

namespace railshmem {
namespace {

bool has_name(int socket, std::string_view name) {
    sockaddr_storage own{};
    socklen_t size = sizeof own;
    return getsockname(socket, reinterpret_cast<sockaddr*>(&own), &size) == 0 &&
           name == std::string_view(reinterpret_cast<const char*>(&own), size);
}

std::vector<int> sockets_on(const IpAddress& address) {
    std::vector<int> sockets;
    std::error_code ignored;
    for (const auto& entry : std::filesystem::directory_iterator("/proc/self/fd", ignored)) {
        const int descriptor = std::stoi(entry.path().filename());
        sockaddr_storage storage{};
        auto& name = reinterpret_cast<sockaddr&>(storage);
        if (socklen_t size = sizeof storage;
            getsockname(descriptor, &name, &size) == 0 && ip_address_of(name).bytes == address.bytes)
            sockets.push_back(descriptor);
    }
    return sockets;
}

}  // namespace

void end_sockets_closed_by(const std::function<void()>& close, const IpAddress& address, std::string_view name) {
    std::vector<std::pair<int, Descriptor>> copies;
    for (const int socket : sockets_on(address)) copies.emplace_back(socket, fcntl(socket, F_DUPFD_CLOEXEC, 0));
    close();
    for (const auto& [socket, copy] : copies)
        if (inode_of(socket) != inode_of(copy.get()) || has_name(copy.get(), name)) shutdown(copy.get(), SHUT_RDWR);
}

}  // namespace railshmem

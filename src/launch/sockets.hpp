// Whole reads and writes on a stream socket, and the lines of PMI-1.
#pragma once

#include <sys/socket.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <string>
#include <string_view>

namespace railshmem {

inline bool send_all(int socket, std::string_view bytes, int flags = 0) {
    while (!bytes.empty()) {
        const ssize_t count = TEMP_FAILURE_RETRY(send(socket, bytes.data(), bytes.size(), flags | MSG_NOSIGNAL));
        if (count < 0) return false;
        bytes.remove_prefix(static_cast<std::size_t>(count));
    }
    return true;
}

inline bool receive_all(int socket, void* bytes, std::size_t size) {
    for (std::size_t done = 0; done < size;) {
        const ssize_t count = TEMP_FAILURE_RETRY(recv(socket, static_cast<char*>(bytes) + done, size - done, 0));
        if (count <= 0) return false;
        done += static_cast<std::size_t>(count);
    }
    return true;
}

// With its newline, or empty if the socket has closed. PMI's two ends take turns, so nothing follows the line.
inline std::string receive_line(int socket) {
    std::string line;
    while (!line.ends_with('\n')) {
        std::array<char, 1024> piece{};
        const ssize_t count = TEMP_FAILURE_RETRY(recv(socket, piece.data(), piece.size(), 0));
        if (count <= 0) return {};
        line.append(piece.data(), static_cast<std::size_t>(count));
    }
    return line;
}

// In a line such as "cmd=get_result rc=0 value=abc". Empty if there is none.
inline std::string field_of(const std::string& line, const std::string& name) {
    const std::size_t found = (' ' + line).find(' ' + name + '=');
    if (found == std::string::npos) return {};
    const std::size_t start = found + name.size() + 1;
    return line.substr(start, line.find_first_of(" \n", start) - start);
}

inline constexpr std::string_view pmi_init_answer = "cmd=response_to_init pmi_version=1 pmi_subversion=1 rc=0\n";

}  // namespace railshmem

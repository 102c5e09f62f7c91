// The server's side of PMI-1, for the PEs that oshrun starts itself. It has what RailSHMEM and MPICH ask for.
#pragma once

#include <map>
#include <optional>
#include <vector>

#include "base/descriptor.hpp"
#include "base/text.hpp"
#include "launch/sockets.hpp"

namespace railshmem {

class PmiServer {
public:
    explicit PmiServer(int pes) : pes_(pes) { values_["PMI_process_mapping"] = concat("(vector,(0,1,", pes, "))"); }

    // Answers the request that waits on a PE's socket. Returns false if the socket has closed.
    bool serve(int socket) {
        const std::string line = receive_line(socket);
        const std::string command = field_of(line, "cmd");
        if (command == "abort") {
            abort_status_ = static_cast<int>(std::strtol(field_of(line, "exitcode").c_str(), nullptr, 10));
        } else if (command == "barrier_in") {
            waiting_.push_back(socket);
            if (std::ssize(waiting_) == pes_)
                for (const int one : std::exchange(waiting_, {})) send_all(one, "cmd=barrier_out\n");
        } else if (!line.empty()) {
            send_all(socket, answer(command, line));
        }
        return !line.empty();
    }

    // Whether some PEs wait for all the others.
    [[nodiscard]] bool is_in_barrier() const { return !waiting_.empty(); }
    [[nodiscard]] std::optional<int> abort_status() const { return abort_status_; }

private:
    std::string answer(const std::string& command, const std::string& line) {
        if (command == "init") return std::string(pmi_init_answer);
        if (command == "get_maxes") return "cmd=maxes kvsname_max=256 keylen_max=64 vallen_max=1024\n";
        if (command == "get_appnum") return "cmd=appnum appnum=0\n";
        if (command == "get_universe_size") return concat("cmd=universe_size size=", pes_, '\n');
        if (command == "get_my_kvsname") return concat("cmd=my_kvsname kvsname=oshrun-", getpid(), '\n');
        if (command == "finalize") return "cmd=finalize_ack\n";
        if (command == "put") {
            values_[field_of(line, "key")] = field_of(line, "value");
            return "cmd=put_result rc=0\n";
        }
        if (const auto found = values_.find(field_of(line, "key")); command == "get" && found != values_.end())
            return concat("cmd=get_result rc=0 value=", found->second, '\n');
        return concat("cmd=", command, "_result rc=-1 msg=unknown\n");
    }

    int pes_;
    std::map<std::string, std::string> values_;
    std::vector<int> waiting_;
    std::optional<int> abort_status_;
};

}  // namespace railshmem

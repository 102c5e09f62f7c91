// A client of PMI-1's wire protocol, which Hydra, Flux, srun --mpi=pmi2 and oshrun's own start all serve.
// An MPI library may share the socket, and closes it in MPI_Finalize. So it is used only inside init, and at the end.
#pragma once

#include <string>
#include <vector>

#include "base/clock.hpp"

namespace railshmem {

class Pmi {
public:
    // Made on first use, from PMI_FD. Throws Error.
    static Pmi& connection();
    // Does nothing if there is none, or if MPI has closed it.
    static void disconnect();
    // Asks the launcher to kill the job. Returns false in those cases.
    static bool abort(int status);

    [[nodiscard]] int pe() const { return pe_; }
    [[nodiscard]] int pes() const { return pes_; }
    // A descriptor that becomes readable when the server's process ends, or -1.
    [[nodiscard]] int server_process() const { return server_process_.get(); }

    // Collective. Returns what the wanted PEs gave, of up to 127 bytes. Throws Error.
    std::vector<std::string> gather(const std::string& mine, const std::vector<int>& wanted);

private:
    Pmi();
    [[nodiscard]] bool is_open() const { return inode_of(socket_) == inode_; }
    std::string ask(const std::string& request, const char* answer, Seconds limit = 60) const;

    int socket_;
    std::uint64_t inode_;
    int pe_;
    int pes_;
    Descriptor server_process_;
    std::string job_;
    unsigned gathers_ = 0;
};

}  // namespace railshmem

#include "launch/launcher.hpp"

#include "launch/pmi.hpp"
#include "launch/pmix_launcher.hpp"
#include "launch/tree_launcher.hpp"

namespace railshmem {
namespace {

// Several tasks of such a launcher would each run as a job of one PE, and compute nonsense.
void refuse_foreign_launcher() {
    const char* remedy =
        "Start the program with oshrun, mpirun, mpiexec, srun --mpi=pmix or srun --mpi=pmi2, or call shmemx_init_with.";
    if (std::getenv("PMI_PORT"))
        throw Error("PMI_PORT shows a launcher that offers PMI on a port, as with -pmi-port, and not in PMI_FD. ",
                    remedy);
    for (const char* name : {"PMI_SIZE", "SLURM_STEP_NUM_TASKS", "OMPI_COMM_WORLD_SIZE"})
        if (const char* tasks = std::getenv(name); tasks && std::strtol(tasks, nullptr, 10) > 1)
            throw Error("", name, '=', tasks,
                        " shows a launcher of several tasks, but it offers neither PMIx nor PMI. ", remedy);
}

}  // namespace

bool may_have_neighbours() {
    if (!std::getenv("PMIX_NAMESPACE") && !std::getenv("PMI_FD")) return false;
    // The last is such as "1(x8)". It is that of Hydra's own tasks where Slurm started those.
    for (const char* name : {"OMPI_COMM_WORLD_LOCAL_SIZE", "MPI_LOCALNRANKS", "SLURM_STEP_TASKS_PER_NODE"})
        if (const char* count = std::getenv(name))
            return std::strtol(count, nullptr, 10) != 1 || std::strchr(count, ',');
    return true;
}

std::unique_ptr<Launcher> join_launcher(PortRange ports) {
    // Under Hydra or oshrun's own start, PMIx's variables are those of whatever started that.
    const bool is_pmi_nearer = std::getenv("PMI_FD") && std::getenv("MPI_LOCALNRANKS");
    if (std::getenv("PMIX_NAMESPACE") && !is_pmi_nearer) return join_pmix();
    if (!std::getenv("PMI_FD")) {
        refuse_foreign_launcher();
        return std::make_unique<TreeLauncher>(0, 1, TreeGather(), ports);
    }
    Pmi& pmi = Pmi::connection();
    const auto gather = [&](const std::string& mine, const std::vector<int>& wanted) {
        return pmi.gather(mine, wanted);
    };
    return std::make_unique<TreeLauncher>(pmi.pe(), pmi.pes(), gather, ports, pmi.server_process());
}

std::unique_ptr<Launcher> join_by_gather(int pe, int pes, const AllGather& all_gather, PortRange ports) {
    const auto gather = [&](const std::string& mine, const std::vector<int>& wanted) {
        std::string all(mine.size() * static_cast<std::size_t>(pes), '\0');
        if (const int result = all_gather(mine.data(), all.data(), mine.size()); result != 0)
            throw Error("the gather returned ", result, ". It must return 0 on success.");
        const auto part_of = [&](int one) {
            return all.substr(mine.size() * static_cast<std::size_t>(one), mine.size());
        };
        if (part_of(pe) != mine)
            throw Error("the gather did not put the bytes of this process at place ", pe,
                        ". Give each process its rank in the gather as its PE number.");
        std::vector<std::string> parts(wanted.size());
        std::transform(wanted.begin(), wanted.end(), parts.begin(), part_of);
        return parts;
    };
    return std::make_unique<TreeLauncher>(pe, pes, gather, ports);
}

void disconnect_launcher(bool for_all) {
    disconnect_pmix(for_all);
    Pmi::disconnect();
}

void end_without_launcher() {
    alarm(2);  // in case nobody reads standard error any more
    write_line("error: the launcher has gone, so this PE ends too. Look for the cause in its log, or the scheduler's.");
    _exit(EXIT_FAILURE);
}

}  // namespace railshmem

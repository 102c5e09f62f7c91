#include "launch/pmi.hpp"

#include <dlfcn.h>
#include <sys/syscall.h>

#include <charconv>

#include "base/error.hpp"
#include "base/thread.hpp"
#include "launch/sockets.hpp"

namespace railshmem {
namespace {

std::atomic<Pmi*> the_connection = nullptr;  // never destroyed: exit handlers use it

int launcher_number(const char* name) {
    const char* found = std::getenv(name);
    const std::string_view text = found ? found : "";
    int number = -1;
    std::from_chars(text.data(), text.data() + text.size(), number);
    if (number < 0)
        throw Error("PMI_FD is set, but ", name,
                    " is not a number. Start the program with oshrun, or unset PMI_FD to run it alone.");
    return number;
}

// MPI_Initialized or MPI_Finalized, if the program has an MPI.
bool mpi_says(const char* question) {
    const auto ask = reinterpret_cast<int (*)(int*)>(dlsym(RTLD_DEFAULT, question));
    int has = 0;
    return ask && ask(&has) == 0 && has;
}

// Slurm never answers a second init, as an MPI_Init after ours would send. So a thread takes its place at the
// descriptor, answers that request, and passes on all else.
void answer_further_inits(int socket) {
    std::array ends{-1, -1};
    socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data());
    const Descriptor theirs(ends[0]);
    Descriptor client(ends[1]);
    Descriptor server(fcntl(socket, F_DUPFD_CLOEXEC, 0));
    if (server.get() < 0 || dup2(theirs.get(), socket) < 0)
        throw Error("cannot open a socket for PMI: ", system_error_text());
    start_thread("shmem-pmi", [client = std::move(client), server = std::move(server)] {
        for (bool is_open = true; is_open;) {
            std::array<pollfd, 2> both{{{client.get(), POLLIN, 0}, {server.get(), POLLIN, 0}}};
            if (poll(both.data(), both.size(), -1) <= 0) continue;
            const bool is_request = both[0].revents != 0;
            const std::string line = receive_line(both[!is_request].fd);
            is_open = line.starts_with("cmd=init ") ? send_all(client.get(), pmi_init_answer)
                                                    : !line.empty() && send_all(both[is_request].fd, line);
        }
    }).detach();
}

std::string to_hex(const std::string& bytes) {
    std::string text;
    for (const unsigned char byte : bytes) text += {"0123456789abcdef"[byte >> 4], "0123456789abcdef"[byte & 15]};
    return text;
}

std::string from_hex(const std::string& text) {
    std::string bytes;
    for (std::size_t at = 0; at + 2 <= text.size(); at += 2) {
        unsigned byte = 0;
        std::from_chars(&text[at], &text[at + 2], byte, 16);
        bytes += static_cast<char>(byte);
    }
    return bytes;
}

}  // namespace

Pmi& Pmi::connection() {
    if (!the_connection) the_connection = new Pmi;
    return *the_connection;
}

Pmi::Pmi()
    : socket_(launcher_number("PMI_FD")),
      inode_(inode_of(socket_)),
      pe_(launcher_number("PMI_RANK")),
      pes_(launcher_number("PMI_SIZE")) {
    ucred server{};
    socklen_t size = sizeof server;
    if (getsockopt(socket_, SOL_SOCKET, SO_PEERCRED, &server, &size) != 0) inode_ = UINT64_MAX;
    server_process_ = Descriptor(static_cast<int>(syscall(SYS_pidfd_open, server.pid, 0)));
    const bool is_slurm = std::getenv("SLURM_STEP_ID") && !std::getenv("MPI_LOCALNRANKS");
    if (mpi_says("MPI_Finalized")) inode_ = UINT64_MAX;  // The number may be another socket's by now.
    if (!is_slurm || !mpi_says("MPI_Initialized")) {
        ask("cmd=init pmi_version=1 pmi_subversion=1", "response_to_init");
        if (is_slurm) answer_further_inits(socket_);
        inode_ = inode_of(socket_);
    }
    job_ = field_of(ask("cmd=get_my_kvsname", "my_kvsname"), "kvsname");
}

std::string Pmi::ask(const std::string& request, const char* answer, Seconds limit) const {
    if (!is_open())
        throw Error("the launcher's socket, PMI_FD=", socket_,
                    ", has been closed. Call shmem_init before MPI_Finalize, ",
                    "and let no wrapper close the descriptor.");
    const Seconds deadline = now() + limit;
    pollfd readable{socket_, POLLIN, 0};
    if (send_all(socket_, request + '\n'))
        while (!sleep_on({&readable, 1}, 1) && now() < deadline) continue;
    const std::string line = readable.revents ? receive_line(socket_) : "";
    const std::string result = field_of(line, "rc");
    if (field_of(line, "cmd") != answer || (!result.empty() && result != "0"))
        throw Error("the launcher's answer to PMI's ", field_of(request, "cmd"), " was ",
                    line.empty() ? "missing" : shell_word(trimmed(line)),
                    ". Look for an earlier message. Beside an MPI ", "that speaks PMI-2, start with shmemx_init_with.");
    return line;
}

std::vector<std::string> Pmi::gather(const std::string& mine, const std::vector<int>& wanted) {
    const std::string key = concat(" kvsname=", job_, " key=railshmem-", ++gathers_, '-');
    ask(concat("cmd=put", key, pe_, " value=", to_hex(mine)), "put_result");
    ask("cmd=barrier_in", "barrier_out", 1e9);
    std::vector<std::string> values;
    values.reserve(wanted.size());
    for (const int pe : wanted)
        values.push_back(from_hex(field_of(ask(concat("cmd=get", key, pe), "get_result"), "value")));
    return values;
}

bool Pmi::abort(int status) {
    const Pmi* pmi = the_connection;
    return pmi && pmi->is_open() && send_all(pmi->socket_, concat("cmd=abort exitcode=", status, '\n'));
}

void Pmi::disconnect() try {
    if (const Pmi* pmi = the_connection; pmi && pmi->is_open()) {
        static std::once_flag once;
        std::call_once(once, [&] { pmi->ask("cmd=finalize", "finalize_ack", 5); });
    }
} catch (const Error&) {
    return;  // The launcher is ending the job already.
}

}  // namespace railshmem

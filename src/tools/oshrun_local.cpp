// oshrun's own start on one host: oshrun-local [-n PES] [-x NAME=VALUE] PROGRAM [ARGUMENT]... [: ...]
// The PEs stay in the caller's process group, so that the terminal's input and signals reach them by themselves.
#include <sched.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/signalfd.h>
#include <sys/wait.h>

#include <algorithm>
#include <chrono>
#include <csignal>
#include <cstring>
#include <fstream>

#include "base/error.hpp"
#include "tools/oshrun_output.hpp"
#include "tools/oshrun_pmi.hpp"

namespace railshmem {
namespace {

using Clock = std::chrono::steady_clock;

// From SIGTERM to SIGKILL, for the PEs of a job that has failed.
constexpr std::chrono::seconds time_to_end(3);

struct Program {
    int pes = 0;
    std::vector<char*> variables;
    std::vector<char*> words;  // and a null
};

void say(const std::string& text) { std::fprintf(stderr, "oshrun: %s\n", text.c_str()); }

std::vector<Program> read_programs(char** word) {
    std::vector<Program> programs;
    do {
        cpu_set_t cores{};
        sched_getaffinity(0, sizeof cores, &cores);
        Program& program = programs.emplace_back(Program{CPU_COUNT(&cores), {}, {}});
        for (; *word && **word == '-'; word += 2) {
            if (const std::string_view option = *word; option == "-n" && word[1])
                program.pes = std::stoi(word[1]);
            else if (option == "-x" && word[1])
                program.variables.push_back(word[1]);
            else
                throw Error("", option,
                            " is an option for a launcher, but oshrun is starting the PEs itself. Leave it ",
                            "out, or install Open MPI or MPICH.");
        }
        while (*word && std::string_view(*word) != ":") program.words.push_back(*word++);
        if (program.words.empty()) throw Error("no program was given. Try oshrun -n 2 ./program.");
        program.words.push_back(nullptr);
    } while (*word++);
    return programs;
}

class LocalJob {
public:
    explicit LocalJob(int pes) : count_(pes), server_(pes) {
        // Whatever a PE leaves behind becomes our child.
        prctl(PR_SET_CHILD_SUBREAPER, 1);
        std::signal(SIGCHLD, SIG_DFL);
        sigset_t taken;
        sigemptyset(&taken);
        for (const int number : {SIGCHLD, SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2, SIGPIPE})
            sigaddset(&taken, number);
        sigprocmask(SIG_BLOCK, &taken, &callers_mask_);
        signals_ = Descriptor(signalfd(-1, &taken, SFD_CLOEXEC));
        getrlimit(RLIMIT_NOFILE, &callers_limit_);
        const rlimit raised{callers_limit_.rlim_max, callers_limit_.rlim_max};
        setrlimit(RLIMIT_NOFILE, &raised);
    }
    LocalJob(const LocalJob&) = delete;
    LocalJob& operator=(const LocalJob&) = delete;

    ~LocalJob() {
        send_signal(SIGKILL);
        // Each that ends may hand us children of its own.
        for (bool has_any = true; has_any && waitpid(-1, nullptr, WNOHANG) >= 0;) {
            std::ifstream children(concat("/proc/self/task/", getpid(), "/children"));
            has_any = children.is_open();
            for (pid_t child = 0; children >> child; waitpid(child, nullptr, 0)) kill(child, SIGKILL);
        }
    }

    void start(const Program& program) {
        const auto number = static_cast<int>(pes_.size());
        Pe& pe = pes_.emplace_back();
        std::array ends{-1, -1};
        socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data());
        pe.socket = Descriptor(ends[0]);
        const Descriptor socket(ends[1]);
        const Descriptor output = pe.output.open();
        const pid_t parent = getpid();
        pe.process = socket.get() < 0 ? -1 : fork();
        if (pe.process < 0)
            throw Error("cannot start PE ", number, ": ", std::strerror(errno),
                        ". Start fewer, or raise ulimit -n and -u.");
        if (pe.process > 0) return;

        if (prctl(PR_SET_PDEATHSIG, SIGKILL) != 0 || getppid() != parent) _exit(EXIT_FAILURE);
        if (output.get() >= 0) dup2(output.get(), STDOUT_FILENO);
        if (const int nothing = open("/dev/null", O_RDONLY | O_CLOEXEC); number > 0 && nothing >= 0)
            dup2(nothing, STDIN_FILENO);
        fcntl(socket.get(), F_SETFD, 0);
        for (const auto& [name, value] : {std::pair{"PMI_FD", socket.get()},
                                          {"PMI_RANK", number},
                                          {"PMI_SIZE", count_},
                                          {"MPI_LOCALNRANKS", count_}})
            setenv(name, std::to_string(value).c_str(), 1);
        for (char* variable : program.variables) putenv(variable);
        setrlimit(RLIMIT_NOFILE, &callers_limit_);
        sigprocmask(SIG_SETMASK, &callers_mask_, nullptr);
        execvp(program.words[0], program.words.data());
        say(concat("cannot run ", program.words[0], ": ", std::strerror(errno),
                   ". Give its path, as in ./program, and make it executable."));
        _exit(127);
    }

    // Returns the job's status.
    int run() {
        while (ended_ < count_) {
            std::vector<pollfd> watched{{signals_.get(), POLLIN, 0}};
            for (const Pe& pe : pes_)
                watched.insert(watched.end(), {{pe.socket.get(), POLLIN, 0}, {pe.output.descriptor(), POLLIN, 0}});
            const bool has_work =
                status_ || std::any_of(pes_.begin(), pes_.end(), [](const Pe& pe) { return pe.output.holds_text(); });
            const bool is_quiet = poll(watched.data(), watched.size(), has_work ? 100 : -1) == 0;
            for (std::size_t i = 0; i < pes_.size(); ++i) {
                if (watched[2 * i + 1].revents && !server_.serve(pes_[i].socket.get())) pes_[i].socket = Descriptor();
                if (watched[2 * i + 2].revents) pes_[i].output.pass_lines();
                if (is_quiet) pes_[i].output.pass_rest();
            }
            if (watched[0].revents) take_signal();
            check_progress();
        }
        for (Pe& pe : pes_) pass_all(pe);
        check_progress();
        return status_.value_or(0);
    }

private:
    struct Pe {
        pid_t process = 0;  // 0 once it has ended
        Descriptor socket;
        PeOutput output;
    };

    static void pass_all(Pe& pe) {
        // A terminal holds less than this, and a child that the PE left may write for ever.
        for (int reads = 0; reads < 256 && pe.output.pass_lines(); ++reads) continue;
        pe.output.pass_rest();
    }

    void send_signal(int number) const {
        for (const Pe& pe : pes_)
            if (pe.process > 0) kill(pe.process, number);
    }

    // Only the first failure counts.
    void fail_job(int status, const std::string& reason) {
        if (status_) return;
        status_ = status;
        if (!reason.empty()) say(reason);
        deadline_ = Clock::now() + time_to_end;
        send_signal(SIGTERM);
    }

    void check_progress() {
        if (const std::optional<int> status = server_.abort_status()) fail_job(*status, "");
        if (ended_ > 0 && server_.is_in_barrier())
            fail_job(EXIT_FAILURE, "a PE has ended while others wait for it in shmem_init. Call that on every PE.");
        if (PeOutput::failure == EPIPE) fail_job(128 + SIGPIPE, "");
        if (PeOutput::failure != 0 && PeOutput::failure != EBADF)
            fail_job(EXIT_FAILURE, concat("cannot write the PEs' output: ", std::strerror(PeOutput::failure)));
        if (status_ && Clock::now() > deadline_) send_signal(SIGKILL);
    }

    void take_signal() {
        signalfd_siginfo signal{};
        if (read(signals_.get(), &signal, sizeof signal) != sizeof signal || signal.ssi_signo == SIGPIPE) return;
        if (signal.ssi_signo != SIGCHLD) {
            passed_signal_ = static_cast<int>(signal.ssi_signo);
            if (signal.ssi_code != SI_KERNEL || passed_signal_ == SIGHUP) send_signal(passed_signal_);
            return;
        }
        int status = 0;
        for (pid_t process = 0; (process = waitpid(-1, &status, WNOHANG)) > 0;) {
            const auto pe =
                std::find_if(pes_.begin(), pes_.end(), [&](const Pe& one) { return one.process == process; });
            if (pe == pes_.end()) continue;
            pe->process = 0;
            ++ended_;
            pass_all(*pe);
            if (const int number = WTERMSIG(status); WIFSIGNALED(status))
                fail_job(128 + number, number == passed_signal_
                                           ? ""
                                           : concat("PE ", pe - pes_.begin(), " was ended by signal ", number, " (",
                                                    strsignal(number), ")."));
            else if (WEXITSTATUS(status) != 0)
                fail_job(WEXITSTATUS(status), "");
        }
    }

    int count_;
    PmiServer server_;
    sigset_t callers_mask_{};
    rlimit callers_limit_{};
    Descriptor signals_;
    std::vector<Pe> pes_;
    int ended_ = 0;
    int passed_signal_ = 0;
    std::optional<int> status_;
    Clock::time_point deadline_;
};

}  // namespace
}  // namespace railshmem

int main(int /*count*/, char** words) try {
    using namespace railshmem;
    reserve_standard_descriptors();
    const std::vector<Program> programs = read_programs(words + 1);
    int pes = 0;
    for (const Program& program : programs) pes += program.pes;
    LocalJob job(pes);
    for (const Program& program : programs)
        for (int i = 0; i < program.pes; ++i) job.start(program);
    return job.run();
} catch (const std::exception& error) {
    railshmem::say(error.what());
    return 2;
}

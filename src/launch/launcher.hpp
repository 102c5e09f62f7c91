// What the runtime needs of whatever started the job. A PMIx server provides it; otherwise the PEs do so themselves.
#pragma once

#include <algorithm>
#include <functional>
#include <future>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "base/blob.hpp"
#include "base/clock.hpp"
#include "base/settings.hpp"

namespace railshmem {

// One lasts from an init to its finalize.
class Launcher {
public:
    Launcher() = default;
    Launcher(const Launcher&) = delete;
    Launcher& operator=(const Launcher&) = delete;
    virtual ~Launcher() = default;

    [[nodiscard]] int pe() const { return pe_; }
    [[nodiscard]] int pes() const { return pes_; }
    [[nodiscard]] const std::vector<int>& local_pes() const { return local_pes_; }  // ascending
    [[nodiscard]] int local_rank() const {
        return static_cast<int>(std::lower_bound(local_pes_.begin(), local_pes_.end(), pe_) - local_pes_.begin());
    }

    // Who may read a value.
    enum class Scope : std::uint8_t { job, host };

    template <class T>
    void publish(Scope scope, std::string_view key, const T& value) {
        publish_blob(scope, key, to_blob(value));
    }

    // Collective over the job. After it, any thread can read what the PEs of the scope have published.
    virtual void exchange(Scope scope) = 0;

    // Waits for all PEs, and returns false if they have not come within the limit.
    [[nodiscard]] virtual bool meet(Seconds limit) = 0;

    template <class T>
    [[nodiscard]] T read(int pe, std::string_view key) const {
        return from_blob<T>(read_blob(pe, key));
    }

    // The blob that read would take apart, without waiting. A failure is thrown by the future.
    [[nodiscard]] virtual std::future<std::string> send_for(int pe, std::string_view key) const = 0;

    // Ends all other PEs. The caller then ends with the same status.
    virtual void abort_job(int status) = 0;
    // The same, where this PE's failure is enough for a launcher that watches it.
    virtual void report_failure(int status) { abort_job(status); }
    // Tells the other PEs that this one's end is no failure.
    virtual void leave() {}
    // In the child of a fork, which is no PE.
    virtual void forget() {}

protected:
    virtual void publish_blob(Scope scope, std::string_view key, std::string blob) = 0;
    [[nodiscard]] virtual std::string read_blob(int pe, std::string_view key) const = 0;

    int pe_ = 0;
    int pes_ = 1;
    std::vector<int> local_pes_{0};
};

// Whether the environment shows a launcher that may have put other PEs on this host.
bool may_have_neighbours();

// Joins the job that the environment describes, over PMIx or PMI. With neither, the process is a job of one PE.
// Collective. Throws Error.
std::unique_ptr<Launcher> join_launcher(PortRange ports);

// Joins a job by an all-gather of the program's, which returns 0 on success. Collective. Throws Error.
using AllGather = std::function<int(const void* mine, void* all, std::size_t bytes)>;
std::unique_ptr<Launcher> join_by_gather(int pe, int pes, const AllGather& all_gather, PortRange ports);

// Tells the launcher, as the process ends, that this is no failure. An MPI library may share the connection to PMIx,
// which lasts until that lets go too, unless `for_all` is set.
void disconnect_launcher(bool for_all = false);

// For a PE that finds its launcher gone, since nobody else would end it.
[[noreturn]] void end_without_launcher();

}  // namespace railshmem

// The connection to the launcher, over PMIx. With no launcher, the process is a job of one PE.
#pragma once

#include <future>
#include <string>
#include <string_view>
#include <vector>

#include "base/blob.hpp"
#include "base/clock.hpp"

namespace railshmem {

class Launcher {
public:
    // Connects on first use, and stays connected until the process ends: PMIx does not reliably survive a
    // finalize that is followed by an init, ours or MPI's.
    static Launcher& instance();

    [[nodiscard]] int pe() const { return pe_; }
    [[nodiscard]] int pes() const { return pes_; }
    [[nodiscard]] const std::vector<int>& local_pes() const { return local_pes_; }  // ascending
    [[nodiscard]] int local_rank() const { return local_rank_; }

    // Published values are cached by their readers, so each start of the runtime has keys of its own.
    void begin_round() { ++round_; }

    enum class Scope { job, host };

    template <class T>
    void publish(Scope scope, std::string_view key, const T& value) {
        publish_blob(scope, key, to_blob(value));
    }

    // Hands what was published to the launcher, from which others can read it after a meeting.
    void commit() const;
    // Waits for all PEs of the scope. After it, any thread can read what they published.
    void exchange(Scope scope) const;

    template <class T>
    [[nodiscard]] T read(int pe, std::string_view key) const {
        return from_blob<T>(read_blob(pe, key));
    }

    // The blob that read would take apart, without waiting. A failure is thrown by the future.
    [[nodiscard]] std::future<std::string> send_for(int pe, std::string_view key) const;

    // Waits for all PEs, and returns false if they have not come within the limit.
    [[nodiscard]] bool meet(Seconds limit) const;

    // Tells the launcher that this PE's exit is no failure. An MPI library shares the connection, which lasts until
    // it lets go too, unless `for_all` is set.
    void disconnect(bool for_all = false) const;

    // Asks the launcher to end all PEs.
    static void abort_job(int status);

private:
    Launcher();
    void publish_blob(Scope scope, std::string_view key, std::string blob) const;
    [[nodiscard]] std::string read_blob(int pe, std::string_view key) const;
    [[nodiscard]] std::string full_key(std::string_view key) const;

    bool connected_ = false;
    std::string job_;
    int pe_ = 0;
    int pes_ = 1;
    std::vector<int> local_pes_{0};
    int local_rank_ = 0;
    unsigned round_ = 0;
};

}  // namespace railshmem

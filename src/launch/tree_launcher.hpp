// A job without PMIx. What the PEs publish travels up a tree of sockets and down again. A socket that closes without
// notice shows a PE's death, and the tree then ends the others, whatever started them.
#pragma once

#include <condition_variable>
#include <deque>
#include <map>
#include <thread>

#include "launch/launcher.hpp"
#include "launch/tree_sockets.hpp"

namespace railshmem {

class TreeLauncher final : public Launcher {
public:
    // Collective. `gather` is used only here, and not by a lone PE. The PE ends when `launcher_process`, a descriptor
    // that is not ours, becomes readable. Throws Error.
    TreeLauncher(int pe, int pes, const TreeGather& gather, PortRange ports, int launcher_process = -1);
    ~TreeLauncher() override;

    void exchange(Scope scope) override;
    bool meet(Seconds limit) override;
    [[nodiscard]] std::future<std::string> send_for(int pe, std::string_view key) const override;
    void abort_job(int status) override;
    void leave() override;
    void forget() override;

private:
    struct Entry {
        int pe;
        Scope scope;
        std::string key;
        std::string blob;

        void fields(auto& visit) { visit(pe, scope, key, blob); }
    };
    using Entries = std::vector<Entry>;

    enum class Kind : std::uint32_t { entries, leaving, failed, lost };
    struct Header {
        Kind kind;
        int status;
        std::uint64_t size;
    };

    void publish_blob(Scope scope, std::string_view key, std::string blob) override;
    [[nodiscard]] std::string read_blob(int pe, std::string_view key) const override;

    void serve(int launcher_process);
    bool receive(std::size_t from);
    void pass_up();
    void pass_down(Entries entries);
    void send(std::span<const TreeSocket> to, Entries entries);
    void tell_all(Kind kind, int status = 0);
    [[noreturn]] void end_for_loss(int pe);

    std::vector<TreeSocket> sockets_;
    std::size_t parents_ = 0;       // so many come first
    std::unique_ptr<Alarm> alarm_;  // null without the thread
    std::thread thread_;
    std::mutex sending_;

    mutable std::mutex mutex_;  // for the rest
    std::condition_variable met_;
    Entries published_;
    std::vector<std::deque<Entries>> arrivals_;  // of each child at meetings that are not complete, and last our own
    std::map<std::pair<std::string, int>, std::string> values_;
    std::uint64_t meetings_begun_ = 0;
    std::uint64_t meetings_ended_ = 0;
    bool is_leaving_ = false;
};

}  // namespace railshmem

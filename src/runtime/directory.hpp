// What other PEs have published. The launcher may have to ask another host for one, so it is sent for and not waited
// for.
#pragma once

#include <mutex>
#include <unordered_map>

#include "launch/launcher.hpp"
#include "network/link/peer_info.hpp"

namespace railshmem {

class LauncherDirectory final : public Directory {
public:
    explicit LauncherDirectory(Launcher& launcher) : launcher_(launcher) {}

    void publish_info(const PeerInfo& info) { launcher_.publish(Launcher::Scope::job, "info", info); }
    // Collective over the job.
    void exchange_bad_rails(RailSet bad);
    // It waits, and keeps nothing.
    [[nodiscard]] RailSet read_bad_rails(int pe) const { return launcher_.read<RailSet>(pe, "bad"); }

    [[nodiscard]] bool is_at_hand(int pe) const override;
    [[nodiscard]] PeerInfo info(int pe) const override;
    [[nodiscard]] RailSet bad_rails(int pe) const override;

private:
    using Order = std::shared_future<std::string>;
    struct Orders {
        Order info;
        Order bad_rails;  // none before the rails are probed
    };

    Orders orders_for(int pe) const;

    Launcher& launcher_;
    mutable std::mutex mutex_;
    mutable std::unordered_map<int, Orders> orders_;
    bool probed_ = false;
    RailSet own_bad_rails_ = 0;
};

}  // namespace railshmem

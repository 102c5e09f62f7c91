// The cards of all PEs, as the launcher keeps them.
#pragma once

#include <atomic>

#include "launch/launcher.hpp"
#include "network/link/card.hpp"

namespace railshmem {

class LauncherDirectory final : public Directory {
public:
    explicit LauncherDirectory(Launcher& launcher) : launcher_(launcher) {}

    void publish_card(const Card& card) { launcher_.publish(Launcher::Scope::job, "card", card); }
    // Collective over the job.
    void exchange_bad_rails(RailSet bad) {
        launcher_.publish(Launcher::Scope::job, "bad", bad);
        launcher_.exchange(Launcher::Scope::job);
        probed_ = true;
    }

    [[nodiscard]] Card card(int pe) const override { return launcher_.read<Card>(pe, "card"); }
    [[nodiscard]] RailSet bad_rails(int pe) const override { return probed_ ? launcher_.read<RailSet>(pe, "bad") : 0; }

private:
    Launcher& launcher_;
    std::atomic<bool> probed_ = false;
};

}  // namespace railshmem

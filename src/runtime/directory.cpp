#include "runtime/directory.hpp"

namespace railshmem {

void LauncherDirectory::exchange_bad_rails(RailSet bad) {
    launcher_.publish(Launcher::Scope::job, "bad", bad);
    launcher_.exchange(Launcher::Scope::job);
    const std::lock_guard lock(mutex_);
    own_bad_rails_ = bad;
    probed_ = true;
}

LauncherDirectory::Orders LauncherDirectory::orders_for(int pe) const {
    const std::lock_guard lock(mutex_);
    Orders& orders = orders_[pe];
    if (!orders.info.valid()) orders.info = launcher_.send_for(pe, "info");
    if (!orders.bad_rails.valid() && probed_) orders.bad_rails = launcher_.send_for(pe, "bad");
    return orders;
}

bool LauncherDirectory::is_at_hand(int pe) const {
    const auto has_come = [](const Order& order) {
        return !order.valid() || order.wait_for(std::chrono::seconds(0)) == std::future_status::ready;
    };
    const Orders orders = orders_for(pe);
    return has_come(orders.info) && has_come(orders.bad_rails);
}

PeerInfo LauncherDirectory::info(int pe) const { return from_blob<PeerInfo>(orders_for(pe).info.get()); }

RailSet LauncherDirectory::bad_rails(int pe) const {
    if (const std::lock_guard lock(mutex_); pe == launcher_.pe()) return own_bad_rails_;
    const Order order = orders_for(pe).bad_rails;
    return order.valid() ? from_blob<RailSet>(order.get()) : 0;
}

}  // namespace railshmem

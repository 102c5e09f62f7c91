#include "fabric.hpp"

#include "station.hpp"

namespace simulator {
namespace {

Fabric* current_fabric = nullptr;

}  // namespace

Fabric::Fabric(const Habits& chosen) : habits(chosen) { current_fabric = this; }
Fabric::~Fabric() { current_fabric = nullptr; }
Fabric& Fabric::instance() { return *current_fabric; }

void Fabric::reset_connections(const Cable& cable) const {
    for (const auto& station : stations) {
        if (&station->cable != &cable) continue;
        for (const auto& socket : std::vector(station->sockets))
            if (!Scheduler::instance().chance.one_in(4)) socket->reset();
    }
}

std::size_t Fabric::open_endpoints() const {
    std::size_t count = 0;
    for (const auto& station : stations) count += station->sockets.size();
    return count;
}

}  // namespace simulator

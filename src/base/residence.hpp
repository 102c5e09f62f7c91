// Where memory lies, as libfabric must be told when it is registered.
#pragma once

#include <functional>
#include <string_view>

#include "base/function_ref.hpp"

namespace railshmem {

struct Residence {
    std::string_view interface;  // libfabric's name for the vendor's; empty for the host's memory
    int device = 0;
    // Runs an action with the device's context current. libfabric calls the driver, and chooses no context itself.
    std::function<void(FunctionRef<void>)> in_context{};
    bool refuses_sync = false;  // the driver does not let SYNC_MEMOPS be set on this memory

    [[nodiscard]] bool is_device() const { return !interface.empty(); }
};

}  // namespace railshmem

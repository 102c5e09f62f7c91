// Where memory lies, as libfabric must be told when it is registered.
#pragma once

#include <string_view>

namespace railshmem {

struct Residence {
    std::string_view interface;  // libfabric's name for the vendor's; empty for the host's memory
    int device = 0;

    [[nodiscard]] bool is_device() const { return !interface.empty(); }
};

}  // namespace railshmem

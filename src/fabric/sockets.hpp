// Providers let the program's child processes inherit their sockets, and then closing one ends nothing: its port stays
// taken, and its peer hears no more and is not told.
#pragma once

#include <functional>
#include <string_view>

#include "base/ip_address.hpp"

namespace railshmem {

// Calls `close`, and ends the sockets on that address that it has closed, whoever else holds them. So too those that
// it has accepted under the name and forgotten.
void end_sockets_closed_by(const std::function<void()>& close, const IpAddress& address, std::string_view name);

}  // namespace railshmem

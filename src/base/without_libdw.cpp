#include <dlfcn.h>

#include "base/symbols.hpp"

namespace railshmem {

Symbol symbol_at(const void* address) {
    Dl_info found{};
    if (!dladdr(address, &found)) return {};
    const auto* start = static_cast<const char*>(found.dli_sname ? found.dli_saddr : found.dli_fbase);
    return {found.dli_fname, found.dli_sname ? found.dli_sname : "",
            static_cast<std::size_t>(static_cast<const char*>(address) - start)};
}

SourceLine line_before(const void* /*return_address*/) { return {}; }

}  // namespace railshmem

#include <dlfcn.h>
#include <link.h>

#include "base/symbols.hpp"

namespace railshmem {

// Only the dynamic symbols of what this process has loaded.
Symbol symbol_at(const Place& place) {
    for (const link_map* object = _r_debug.r_map; object; object = object->l_next) {
        if (place_of(object->l_ld).object != place.object) continue;
        const char* address =
            reinterpret_cast<const char*>(object->l_ld) - place_of(object->l_ld).offset + place.offset;
        if (Dl_info found{}; dladdr(address, &found) && found.dli_sname)
            return {found.dli_sname, static_cast<std::size_t>(address - static_cast<const char*>(found.dli_saddr))};
    }
    return {};
}

SourceLine line_before(const Place& /*place*/) { return {}; }

}  // namespace railshmem

// SHMEM_CHECK: the members of a collective compare what they were called with.
#pragma once

#include "base/text.hpp"
#include "collective/group.hpp"
#include "comm/observer.hpp"

namespace railshmem {

inline constinit bool checks_collectives = false;

// A symmetric object, printed in a way that is the same on all PEs.
struct Object {
    const void* address;
};
std::ostream& operator<<(std::ostream& out, Object object);

// Ends the job unless all members are in the same routine with the same text.
Task compare_calls(Group& group, std::string arguments);

template <class... Parts>
Task compare_call(Group& group, const Parts&... arguments) {
    if (!checks_collectives) [[likely]]
        return {};
    return compare_calls(group, concat("", arguments...));
}

// The blocking form.
template <class... Parts>
void check_call(Group& group, const Parts&... arguments) {
    if (checks_collectives) group.run([&] { return compare_call(group, arguments...); });
}

// For an exchange of the library's own that a program may count on as a sync.
template <class Act>
void observe_as_sync(Group& group, const Act& act) {
    if (!routes.observer) [[likely]]
        return act();
    routes.observer->collective(group.members(), group.slot(), [] { return CollectiveCall{}; }, act);
}

}  // namespace railshmem

#include "collective/check.hpp"

#include <unistd.h>

#include <array>
#include <map>

#include "base/error.hpp"
#include "comm/delays.hpp"
#include "comm/extra_memory.hpp"

namespace railshmem {
namespace {

struct Call {
    std::array<char, 240> text;
    int pe;

    auto operator<=>(const Call&) const = default;
};

// If any two calls differ, the first and the last in sorted order do.
struct Extremes {
    Call first;
    Call last;

    static Extremes of(const Extremes& a, const Extremes& b) {
        return {std::min(a.first, b.first), std::max(a.last, b.last)};
    }
};
static_assert(sizeof(Extremes) <= Group::control_size);

}  // namespace

std::ostream& operator<<(std::ostream& out, Object object) {
    if (!is_symmetric(object.address, 1) && !extra_heap_of(object.address)) return out << "not symmetric";
    const Location location = locate_anywhere(object.address, 1);
    if (location.segment() == data_segment) {
        thread_local std::map<const void*, std::string> variables;
        const auto [entry, is_new] = variables.try_emplace(object.address);
        if (is_new) entry->second = variable_at(place_of(object.address));
        if (!entry->second.empty()) return out << entry->second.substr(0, 64) << " at " << location.text();
    }
    return out << location.text();
}

Task compare_calls(Group& group, std::string arguments) {
    if (routes.delayer) ++routes.delayer->meetings;
    Call mine{{}, routes.me};
    concat(current_call.routine, '(', arguments, ')').copy(mine.text.data(), mine.text.size() - 1);
    Extremes calls{mine, mine};
    co_await group.combine(&calls, 1, reduction_by<Extremes, Extremes>);
    if (calls.first.text == calls.last.text) co_return;
    while (calls.first.pe != routes.me) pause();  // One PE says it, and ends the job.
    fail("mismatched collective: PE ", calls.first.pe, " called ", calls.first.text.data(), " but PE ", calls.last.pe,
         " called ", calls.last.text.data(), ". All members must make the same calls in the same order.");
}

}  // namespace railshmem

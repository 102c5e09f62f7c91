#include "collective/step.hpp"

#include "comm/context.hpp"

namespace railshmem {
namespace {

static_assert(Step::most_in_message <= Group::inbox_size);

std::byte* own_scratch(Location location) { return routes.segments[scratch_segment].base + location.offset(); }

void raise_flag(int pe, Location flag) { send_control(pe, flag, nullptr, 0, flag, 1); }

}  // namespace

Group::Wait Step::await(int pe, Location flag) const {
    return {&group_, reinterpret_cast<std::uint64_t*>(own_scratch(flag)), 1, pe, " to take its next step in", true};
}

Task Step::send(int pe, std::byte* to, const std::byte* from, std::size_t size) const {
    if (is_mapped(pe)) {
        put(bulk_context, to, from, size, pe, Blocking::yes);
        order_stores<std::memory_order_release>();
    } else if (size <= most_in_message) {
        co_return send_control(pe, locate(to, size), from, size, arrival(), 1);
    } else {
        put(bulk_context, to, from, size, pe, Blocking::no);
        co_await group_.complete(bulk_context);
    }
    raise_flag(pe, arrival());
}

void Step::invite(int pe) const { raise_flag(pe, invitation()); }

Task Step::replace_through_inbox(int target, int origin, std::span<std::byte> data) const {
    for (std::size_t at = 0; at < data.size(); at += most_in_message) {
        const std::size_t size = std::min(data.size() - at, most_in_message);
        invite(origin);
        co_await invited(target);
        send_control(target, group_.inbox(), &data[at], size, arrival(), 1);
        co_await receive(origin);
        std::memcpy(&data[at], own_scratch(group_.inbox()), size);
    }
}

}  // namespace railshmem

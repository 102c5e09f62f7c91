// Collectives. A member leaves its clock as it arrives, and as it returns takes those of the members that it needed.
// Its buffers count as touched by itself, since the library touches them only between the two.
#include "races/detector.hpp"

namespace railshmem::races {

using Needs = CollectiveCall::Needs;

Detector::Part Detector::arrive(const Event& event, const Members& members, std::uint32_t slot,
                                const CollectiveCall& call) {
    const std::array group{members.start, members.stride, members.size, static_cast<int>(slot)};
    std::uint64_t collective = 0;
    for (const int number : group) collective = (collective + static_cast<std::uint64_t>(number)) * 0x9e3779b97f4a7c15;
    std::unique_lock lock(lock_);
    collective += ++collectives_[group];
    lock.unlock();
    PeState& own = job_.pe(routes.me);
    const PeState::Arrival arrival{collective, event->release(), call.is_gathered ? call.reads.front().size : 0};
    const std::lock_guard own_lock(own.lock);
    own.arrivals[collective % own.arrivals.size()] = arrival;
    return {members, collective, call.needs, call.root};
}

// Returns the bytes that the members have given.
std::size_t Detector::leave(const Event& event, const Part& part) {
    const int first = part.needs == Needs::root ? part.root : 0;
    const int end = part.needs == Needs::all       ? part.members.size
                    : part.needs == Needs::root    ? part.root + 1
                    : part.needs == Needs::earlier ? part.members.index_of(routes.me)
                                                   : 0;
    std::size_t bytes = 0;
    for (int index = first; index < end; ++index) {
        PeState& member = job_.pe(part.members.world_pe(index));
        std::unique_lock lock(member.lock);
        const PeState::Arrival arrival = member.arrivals[part.collective % member.arrivals.size()];
        lock.unlock();
        if (arrival.collective != part.collective) return event->acquire(job_.everything()), bytes;
        event->acquire(arrival.moment);
        bytes += arrival.bytes;
    }
    return bytes;
}

// The collective itself refuses a count that no memory could hold.
void Detector::touch_all(const Event& event, const Thread::Call& call, const std::vector<Region>& regions, Kind kind) {
    for (const Region& region : regions)
        if (region.start && times(region.size, region.count) >> 36 == 0) event->touch(call, here(region), kind);
}

void Detector::collective(const Members& members, std::uint32_t slot, FunctionRef<CollectiveCall> describe, Act act) {
    std::optional<Event> event(std::in_place);
    (*event)->may_have_polled(false);
    CollectiveCall call = describe();
    const bool has_data = !call.reads.empty() || !call.writes.empty();
    const Thread::Call own = has_data ? call_on(default_context_number, Blocking::yes) : Thread::Call{};
    const Part part = arrive(*event, members, slot, call);
    touch_all(*event, own, call.reads, Kind::read);
    event.reset();
    act();
    event.emplace();
    call = describe();
    if (const std::size_t bytes = leave(*event, part); call.is_gathered) call.writes.front().size = bytes;
    touch_all(*event, own, call.writes, Kind::write);
}

// A request is a context of its own, and its end the quiet.
void Detector::start_request(const Members& members, std::uint32_t slot, const CollectiveCall& call,
                             FunctionRef<std::uintptr_t> start) {
    std::optional<Event> event(std::in_place);
    (*event)->may_have_polled(false);
    const Thread::Call own = call_on(take_context(), Blocking::no);
    touch_all(*event, own, call.reads, Kind::read);
    touch_all(*event, own, call.writes, Kind::write);
    Part part = arrive(*event, members, slot, call);
    part.context = own.context;
    event.reset();
    const std::uintptr_t request = start();
    const std::lock_guard lock(lock_);
    requests_.emplace(request, part);
}

void Detector::end_request(std::uintptr_t request) {
    const Event event;
    std::unique_lock lock(lock_);
    const Part part = requests_.extract(request).mapped();
    lock.unlock();
    event->quiet(part.context);
    leave(event, part);
    lock.lock();
    --context_users_[part.context];
}

}  // namespace railshmem::races

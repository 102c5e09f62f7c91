// Compares a thread's access with the earlier ones to the same bytes.
#include <bit>

#include "races/thread.hpp"

namespace railshmem::races {
namespace {

bool are_in_conflict(const Access& a, const Access& b) {
    const bool are_one_call = a.component == b.component && a.time == b.time;
    return !are_one_call && (a.kind != Kind::read || b.kind != Kind::read) &&
           (a.type == not_atomic || a.type != b.type);
}

// Whether all that conflicts with the earlier one conflicts with the later, and the later hides no less of the past.
bool covers(const Access& later, const Access& earlier) {
    return later.kind >= earlier.kind && (later.type == not_atomic || later.type == earlier.type);
}

// As in a loop. What completes the later one then completes both.
bool repeats(const Access& later, Access earlier) {
    earlier.time = later.time;
    return later == earlier;
}

}  // namespace

bool Thread::is_complete(const Access& access, const VectorClock& clock) const {
    const auto knows = [&](Component component) { return clock[component] >= access.time; };
    if (knows(access.component) || knows(access.signal)) return true;
    const PeState& target = job_.pe(access.peer);
    return knows(target.completed[access.component]) ||
           (access.fenced_on != 0 && knows(target.landed[access.component]));
}

bool Thread::is_fenced_before(const Access& earlier, const Access& later) const {
    const JobState::Meaning& stream = job_.meaning(earlier.component);
    return later.fenced_on != 0 && earlier.fenced_on == later.fenced_on && stream.context != 0 &&
           stream.pe == process_.me && clock_[earlier.component + 1U] >= earlier.time;
}

std::uint64_t Thread::unseen(const Shadow& shadow, const Shadow::Record& record, std::uint64_t mask) const {
    shadow.for_observations(record, [&](const Shadow::Record& seen) {
        if (clock_[seen.access.component] >= seen.access.time) mask &= ~seen.mask;
    });
    return mask;
}

void Thread::check_line(Shadow& shadow, int owner, std::uint64_t line, std::uint64_t mask, const Access& access,
                        bool is_kept) {
    const VectorClock& known = owner == Bytes::is_private ? process_.buffers.done : clock_;
    std::uint64_t joined = mask;
    std::uint64_t overwritten = 0;
    shadow.for_records(line, [&](Shadow::Record& record) {
        const Access& earlier = record.access;
        if (is_kept && earlier == access && (record.mask & overwritten) == 0) joined |= std::exchange(record.mask, 0);
        if (earlier.kind != Kind::read) overwritten |= record.mask;
        const std::uint64_t common = record.mask & mask;
        if (common == 0) return;
        const bool is_before =
            is_complete(earlier, known) || is_fenced_before(earlier, access) || is_answered_before(earlier, access);
        const std::uint64_t unordered = is_before ? 0 : unseen(shadow, record, common);
        if (unordered != 0 && are_in_conflict(earlier, access) && !job_.has_ended()) {
            const bool is_of_stream = job_.meaning(earlier.component).context != 0;
            process_.found({earlier, access, owner, line * 64 + static_cast<unsigned>(std::countr_zero(unordered)),
                            is_of_stream && clock_[job_.history(earlier.component).component] >= earlier.time,
                            is_of_stream && clock_[earlier.component + 1U] >= earlier.time, last_order_});
        }
        if (is_kept && covers(access, earlier)) record.mask &= repeats(access, earlier) ? ~common : ~common | unordered;
    });
    if (is_kept) shadow.add(line, joined, access);
}

void Thread::check_locked(const Bytes& bytes, const Access& access, bool is_kept) {
    PeState& owner = job_.pe(bytes.owner);
    const auto make_room = [&] {
        if (!owner.shadow.is_full()) [[likely]]
            return;
        const VectorClock everything = job_.everything();
        for (std::size_t component = 1; component < everything.size(); ++component)
            owner.forgotten[component] = std::max<Time>(everything[component], 1);
        owner.has_forgotten = true;
        owner.shadow.clear();
        process_.forgot();
    };
    make_room();
    bytes.for_lines([&](std::uint64_t line, std::uint64_t mask) {
        check_line(owner.shadow, bytes.owner, line, mask, access, is_kept);
        make_room();
    });
}

void Thread::check(const Bytes& bytes, const Access& access) {
    if (bytes.size == 0 || bytes.count == 0) return;
    if (bytes.owner == Bytes::is_private) return check_private(bytes, access);
    const std::lock_guard lock(job_.pe(bytes.owner).lock);
    check_locked(bytes, access);
}

void Thread::check_private(const Bytes& bytes, const Access& access) {
    PrivateBuffers& buffers = process_.buffers;
    const bool is_kept = access.component != own_;
    const std::lock_guard lock(buffers.lock);
    if (!is_kept && buffers.latest.empty()) return;
    bytes.for_lines([&](std::uint64_t line, std::uint64_t mask) {
        if (buffers.shadow.is_full()) buffers.shadow.clear(), process_.forgot();
        check_line(buffers.shadow, bytes.owner, line, mask, access, is_kept);
        if (!is_kept) return;
        buffers.start = std::min(buffers.end == 0 ? UINT64_MAX : buffers.start, line * 64);
        buffers.end = std::max(buffers.end, line * 64 + 64);
    });
    if (!is_kept) return;
    buffers.latest[access.component] = access.time;
    process_.buffers_changed();
}

}  // namespace railshmem::races

#include "races/job_state.hpp"

namespace railshmem::races {
namespace {

// Components that only sharpen the check leave the rest to threads and streams, without which it ends.
constexpr std::size_t most_with_optional = most_components * 3 / 4;
constexpr std::size_t signals_per_stream = 8;

}  // namespace

void History::add(const VectorClock& clock, Time since) {
    const std::lock_guard lock(lock_);
    since_[count_ % kept] = since;
    sizes_[count_ % kept] = clock.size();
    for (std::size_t index = 0; index < clock.size(); ++index) entry(count_, index) = clock[index];
    ++count_;
}

void History::clock_at(Time time, VectorClock& clock) {
    clock.clear();
    const std::lock_guard lock(lock_);
    if (count_ == 0) return;
    std::size_t number = count_ - 1;
    while (number > 0 && count_ - number < kept && since_[number % kept] > time) --number;
    for (std::size_t index = sizes_[number % kept]; index-- > 0;)
        if (index != component) clock.raise(index, entry(number, index));
}

Component JobState::add_components(std::size_t count, Meaning meaning, std::size_t limit) {
    const std::size_t first = components_ + 1;
    if (first + count > limit) return 0;
    std::fill_n(&meanings_[first], count, meaning);
    components_ += count;
    return static_cast<Component>(first);
}

Component JobState::add_thread(int pe) {
    const std::lock_guard lock(lock_);
    if (threads_ + 1 == histories_.size()) return has_ended_ = true, 0;
    const Meaning meaning{static_cast<std::uint16_t>(++threads_), static_cast<std::int16_t>(pe), 0, 0, 0, 0};
    const Component thread = histories_[threads_].component = add_components(1, meaning, most_components);
    if (thread == 0) has_ended_ = true;
    return thread;
}

Component JobState::stream(Component thread, std::uint8_t context) {
    Component& stream = history(thread).streams[context];
    if (stream != 0 || thread == 0) return stream;
    const std::lock_guard lock(lock_);
    Meaning meaning = meanings_[thread];
    std::atomic<Component>& first = pe(meaning.pe).first_stream[context];
    meaning.context = context;
    meaning.next = first;
    stream = add_components(2, meaning, most_components);
    if (stream == 0) return has_ended_ = true, 0;
    return first = stream;
}

// Without room, a signal proves all that its stream has done.
Component JobState::signal(Component stream) {
    Meaning& meaning = meanings_[stream];
    if (meaning.signals == 0) {
        const std::lock_guard lock(lock_);
        meaning.signals = add_components(signals_per_stream, meaning, most_with_optional);
    }
    if (meaning.signals == 0) return stream;
    return static_cast<Component>(meaning.signals + meaning.signals_sent++ % signals_per_stream);
}

// Without room, what holds for one target is taken to hold for all.
Component JobState::toward(std::atomic<Component>& entry, Component stream) {
    if (entry == 0) {
        const std::lock_guard lock(lock_);
        if (entry == 0) entry = add_components(1, meanings_[stream], most_with_optional);
    }
    return entry != 0 ? entry.load() : stream;
}

VectorClock JobState::everything() {
    VectorClock clock;
    for (auto component = static_cast<Component>(components_); component > 0; --component)
        clock.raise(component, history(component).now);
    return clock;
}

bool JobState::is_new_race(std::uint64_t pair) {
    const std::lock_guard lock(lock_);
    const auto known = std::span(races_).first(race_count_);
    if (known.size() == races_.size() || std::find(known.begin(), known.end(), pair) != known.end()) return false;
    races_[race_count_++] = pair;
    return true;
}

}  // namespace railshmem::races

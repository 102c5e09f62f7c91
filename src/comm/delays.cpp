#include "comm/delays.hpp"

#include "base/thread.hpp"
#include "comm/extra_memory.hpp"

namespace railshmem {
namespace {

constexpr Seconds longest_delay = 1e-2;
constexpr Seconds shortest_delay = 1e-4;
constexpr std::size_t most_bytes = 16 << 20;

}  // namespace

Delays::Delays(const Context& context, std::uint64_t seed) : plain_(context), random_(seed), delay_(longest_delay) {}

void Delays::hold(int pe, Held held) {
    Target& target = targets_[pe];
    if (target.held.empty()) {
        target.due = now() + delay_;
        target.meetings = routes.delayer->meetings;
    }
    target.has_newest = true;
    bytes_ += held.bytes += 1024;
    target.held.push_back(std::move(held));
    if (bytes_ > most_bytes && bytes_ > target.held.back().bytes) release_all(-1, false);
}

void Delays::hold_put(int pe, const void* source, std::size_t size, Blocking blocking,
                      std::function<void(Context&, const void*)> put) {
    std::vector<std::byte> copy(blocking == Blocking::yes ? size : 0);
    copy_anywhere(copy.data(), source, copy.size());
    const std::size_t bytes = copy.size();
    const std::lock_guard lock(mutex_);
    hold(pe, {[=, put = std::move(put), copy = std::move(copy)](Context& plain) {
                  put(plain, copy.empty() ? source : copy.data());
              },
              epoch_, bytes});
}

void Delays::hold_until_quiet(int pe, std::function<void(Context&)> action) {
    const std::lock_guard lock(mutex_);
    until_quiet_.emplace_back(pe, std::move(action));
}

// An update that goes at once passes the puts before it, and one that is held shows a missing quiet. Both are worst.
void Delays::apply(int pe, void* result, std::size_t size, Blocking blocking,
                   const std::function<void(Context&, void*)>& atomic) {
    const std::lock_guard lock(mutex_);
    Target& target = targets_[pe];
    if (!result && random_.below(2) == 0) return hold(pe, {[=](Context& plain) { atomic(plain, nullptr); }, epoch_, 0});
    release_before(target, epoch_);
    target.has_newest = false;
    if (!result || blocking == Blocking::yes) return atomic(plain_, result);
    std::uint64_t old = 0;
    atomic(plain_, &old);
    until_quiet_.emplace_back(pe, [=](Context&) { std::memcpy(result, &old, size); });
}

void Delays::release_one(Target& target, std::size_t index) {
    const Held held = std::move(target.held[index]);
    target.has_newest &= index + 1 < target.held.size();
    target.held.erase(target.held.begin() + static_cast<std::ptrdiff_t>(index));
    bytes_ -= held.bytes;
    held.action(plain_);
}

// Within an epoch the order is random. A real fence follows each.
void Delays::release_before(Target& target, std::uint64_t epoch) {
    std::deque<Held>& held = target.held;
    while (!held.empty() && held.front().epoch < epoch) {
        const auto is_in_first = [first = held.front().epoch](const Held& one) { return one.epoch == first; };
        auto left =
            static_cast<std::uint32_t>(std::partition_point(held.begin(), held.end(), is_in_first) - held.begin());
        for (; left > 0; --left) release_one(target, random_.below(std::min(left, 64U)));
        railshmem::fence(plain_);
    }
}

void Delays::release_newest(Target& target) {
    if (!target.has_newest || target.held.empty()) return;
    release_before(target, target.held.back().epoch);
    release_one(target, target.held.size() - 1);
    target.due = now() + delay_;
}

// The newest goes first, and the pause lets its target see it alone.
void Delays::release_all(int pe, bool pauses) {
    const auto for_targets = [&](const auto& action) {
        for (auto& [number, target] : targets_)
            if (pe < 0 || number == pe) action(target);
    };
    // PEs that we have met since may be about to look.
    bool have_met = false;
    for_targets(
        [&](Target& target) { have_met |= !target.held.empty() && target.meetings != routes.delayer->meetings; });
    if (have_met && pauses) sleep_for(2e-3);
    bool has_more = false;
    for_targets([&](Target& target) {
        release_newest(target);
        has_more |= !target.held.empty();
    });
    if (has_more && pauses) {
        railshmem::quiet(plain_);
        sleep_for(3e-4);
    }
    for_targets([&](Target& target) { release_before(target, UINT64_MAX); });
    std::erase_if(targets_, [](const auto& entry) { return entry.second.held.empty(); });
}

void Delays::fence() {
    const std::lock_guard lock(mutex_);
    ++epoch_;
    for (auto& [pe, target] : targets_)
        if (pe == routes.me || (is_mapped(pe) && routes.delayer->has_lent_pointers)) release_before(target, epoch_);
    railshmem::fence(plain_);
}

void Delays::release_fenced(int pe) {
    const std::lock_guard lock(mutex_);
    if (const auto found = targets_.find(pe); found != targets_.end()) release_before(found->second, epoch_);
}

void Delays::quiet(int pe) {
    const std::lock_guard lock(mutex_);
    release_all(pe, true);
    until_quiet_.remove_if(
        [&](const auto& entry) { return (pe < 0 || entry.first == pe) && (entry.second(plain_), true); });
    order_stores<std::memory_order_seq_cst>();
    quiet_far(plain_, pe);
    delay_ = longest_delay;
}

void Delays::release_newest() {
    const std::lock_guard lock(mutex_);
    for (auto& entry : targets_) release_newest(entry.second);
}

// A program that relies on this gets it ever sooner, or it might run for hours.
void Delays::release_overdue() {
    const std::unique_lock lock(mutex_, std::try_to_lock);
    if (!lock) return;
    bool has_sent = false;
    for (auto& [pe, target] : targets_) {
        if (target.held.empty() || now() < target.due) continue;
        target.has_newest&& target.held.size() > 1 && random_.below(4) != 0 ? release_newest(target)
                                                                            : release_before(target, UINT64_MAX);
        has_sent = true;
    }
    if (!has_sent) return;
    flush(plain_);
    delay_ = std::max(0.9 * delay_, shortest_delay);
}

Delayer::Delayer(std::uint64_t seed) : seed_(seed) {
    thread_ = start_thread("shmem-delays", [this] {
        current_call.routine = "an operation that SHMEM_CHECK=strict held back";
        std::unique_lock lock(mutex_);
        while (!wakeup_.wait_for(lock, std::chrono::microseconds(250), [&] { return is_stopping_; })) {
            lock.unlock();
            for (const auto& delays : all()) delays->release_overdue();
            lock.lock();
        }
    });
}

Delayer::~Delayer() {
    std::unique_lock lock(mutex_);
    is_stopping_ = true;
    lock.unlock();
    wakeup_.notify_one();
    thread_.join();
}

std::vector<std::shared_ptr<Delays>> Delayer::all() {
    const std::lock_guard lock(mutex_);
    return delays_;
}

void Delayer::adopt(Context& context) {
    const std::lock_guard lock(mutex_);
    context.delays = delays_.emplace_back(std::make_shared<Delays>(context, ++seed_)).get();
    context.is_plain = false;
}

void Delayer::drop(Context& context) {
    const std::lock_guard lock(mutex_);
    std::erase_if(delays_, [&](const auto& delays) { return delays.get() == context.delays; });
}

void Delayer::quiet_all() {
    for (const auto& delays : all()) delays->quiet(-1);
}

void Delayer::release_newest() {
    for (const auto& delays : all()) delays->release_newest();
}

}  // namespace railshmem

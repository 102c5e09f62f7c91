#include "profile/causes.hpp"

namespace railshmem::profile {
namespace {

constexpr std::size_t most_listed = 20;
// The PEs' clocks start as they leave one barrier.
constexpr Nanoseconds clock_skew = 20'000'000;

template <class Map, class Key>
auto longest_first(const Map& map, Key key) {
    std::vector<typename Map::mapped_type> items;
    items.reserve(map.size());
    for (const auto& entry : map) items.push_back(entry.second);
    std::stable_sort(items.begin(), items.end(), [&](const auto& a, const auto& b) { return a.*key > b.*key; });
    items.resize(std::min(items.size(), most_listed));
    return items;
}

}  // namespace

void Causes::add(int pe, const Summary& summary) {
    for (const auto& [word, name] : summary.words) names_[word] = name;
    std::map<std::uint64_t, Nanoseconds> held;
    std::map<std::uint64_t, const Summary::Lock*> longest;
    for (const Summary::Lock& use : summary.locks) {
        locks_.try_emplace(use.word, Lock{names_[use.word]}).first->second.waited += use.waited;
        held[use.word] += use.held;
        if (!longest[use.word] || use.held > longest[use.word]->held) longest[use.word] = &use;
    }
    for (const auto& [word, time] : held)
        if (Lock& lock = locks_[word]; time > lock.held)
            lock = {lock.name, lock.waited, pe, time, summary.entries.at(longest[word]->entry).place};
    for (const Summary::Signal& send : summary.sends)
        sends_[{static_cast<int>(send.pe_or_entry), send.word}].emplace_back(send.end, pe);
    for (const Summary::Signal& wait : summary.waits)
        waits_.push_back({pe, wait, summary.entries.at(wait.pe_or_entry).place});
}

std::vector<Causes::Lock> Causes::locks() const { return longest_first(locks_, &Lock::waited); }

// A long wait was ended by a signal that came late, and each PE keeps those that it sent after the longest gaps.
std::vector<Causes::Sender> Causes::senders() const {
    std::map<std::pair<Place, int>, Sender> totals;
    for (const Wait& wait : waits_) {
        const Summary::Signal& span = wait.span;
        const auto found = sends_.find({wait.pe, span.word});
        if (found == sends_.end()) continue;
        const auto [time, pe] = *std::min_element(found->second.begin(), found->second.end(), [&](auto a, auto b) {
            return std::abs(a.first - span.end) < std::abs(b.first - span.end);
        });
        if (time > span.end + clock_skew || time < span.end - span.length - clock_skew) continue;
        totals.try_emplace({wait.place, pe}, Sender{wait.place, names_.at(span.word), pe}).first->second.waited +=
            span.length;
    }
    return longest_first(totals, &Sender::waited);
}

}  // namespace railshmem::profile

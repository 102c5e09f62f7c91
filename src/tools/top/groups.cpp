// Sorts the PEs by what they are doing, and finds whom they wait for.
#include <algorithm>
#include <cmath>
#include <functional>
#include <set>

#include "base/text.hpp"
#include "tools/top/view.hpp"

namespace railshmem::top {
namespace {

// A PE that has made no call for so long is said to be outside the library.
constexpr Seconds outside_after = 1;

// Teams that share no PE may have the same slot.
std::string key_of(const TeamName& team) {
    return concat(team.slot, ' ', team.start, ' ', team.stride, ' ', team.size, ' ',
                  team.among.empty() ? -1 : team.among[0]);
}

// Reading debug information is slow, and most PEs are at the same few places.
template <class Key, class Make>
const auto& remembered(const Key& key, const Make& make) {
    static std::map<Key, decltype(make())> known;
    const auto found = known.find(key);
    return found != known.end() ? found->second : known.emplace(key, make()).first->second;
}

class Grouping {
public:
    explicit Grouping(const View& view) : view_(view) {
        for_each_wait([&](int number, const WaitReport& wait) {
            const Awaited& awaited = wait.awaited;
            if (awaited.kind == Awaited::Kind::collective) present_[key_of(awaited.team)].insert(number);
            if (awaited.kind == Awaited::Kind::lock) ahead_[{awaited.word.location, number}] = awaited.pe;
        });
        for_each_wait([&](int number, const WaitReport& wait) { add_wait(number, wait); });
        for (int number = 0; number < static_cast<int>(view.pes.size()); ++number) add_other(number);
    }

    std::vector<PeGroup> groups;

private:
    template <class Action>
    void for_each_wait(const Action& action) const {
        for (const Pe& pe : view_.pes)
            for (const WaitReport& wait : pe.waits)
                if (pe.is_live()) action(static_cast<int>(&pe - view_.pes.data()), wait);
    }

    // Returns whether the group is new.
    bool add(const std::string& key, PeGroup group, int number, Seconds length) {
        const auto [entry, is_new] = indexes_.try_emplace(group.state + key, groups.size());
        if (is_new) (groups.emplace_back(std::move(group))).least = length;
        PeGroup& found = groups[entry->second];
        if (found.pes.empty() || found.pes.back() != number) found.pes.push_back(number);
        found.least = std::min(found.least, length);
        found.most = std::max(found.most, length);
        return is_new;
    }

    // A lock's waiters each know the one ahead in its queue. The first of them is behind the holder.
    [[nodiscard]] int holder_of(const Awaited& lock) const {
        int pe = lock.pe;
        for (std::size_t left = view_.pes.size(); left > 0 && ahead_.contains({lock.word.location, pe}); --left)
            pe = ahead_.at({lock.word.location, pe});
        return pe;
    }

    void add_wait(int number, const WaitReport& wait) {
        const Awaited& awaited = wait.awaited;
        PeGroup group{.state = wait.is_polling ? "polling" : "waiting",
                      .routine = wait.routine,
                      .call = remembered(wait.call, [&] { return caller_in(wait.call); }),
                      .awaited = awaited.detail,
                      .kind = awaited.kind,
                      .is_in_background = wait.is_in_background};
        const SymmetricWord& word = awaited.word;
        const std::string& name = remembered(std::pair(word.place, word.in_segment), [&] { return word.name(); });
        const int blocker = awaited.kind == Awaited::Kind::lock ? holder_of(awaited) : awaited.pe;
        if (awaited.kind == Awaited::Kind::word) group.awaited = concat(name, ' ', awaited.detail);
        if (awaited.kind == Awaited::Kind::lock)
            group.awaited = concat("the lock ", name, ", which PE ", blocker, " holds");
        if (awaited.kind == Awaited::Kind::collective) group.awaited = key_of(awaited.team);
        const std::string key = concat(wait.routine, wait.is_in_background, text_of(group.call), group.awaited);
        if (!add(key, std::move(group), number, view_.pe(number).length_of(wait))) return;

        PeGroup& added = groups.back();
        if (awaited.kind != Awaited::Kind::collective) {
            if (blocker >= 0) added.blockers = {blocker};
            return;
        }
        added.team = awaited.team.text();
        added.blockers = awaited.team.members();
        std::erase_if(added.blockers, [&](int pe) { return present_.at(key_of(awaited.team)).contains(pe); });
        added.awaited = added.blockers.empty() ? concat("a collective on ", added.team, ", in which all members are")
                                               : concat(pes_text(added.blockers), " to join on ", added.team);
    }

    void add_other(int number) {
        const Pe& pe = view_.pe(number);
        const Seconds absence = pe.written - pe.last_call;
        if (pe.state == Pe::State::stopped)
            add("", {"stopped"}, number, pe.read - pe.written);
        else if (!pe.is_live())
            add(pe.host, {pe.state == Pe::State::silent ? "silent" : "unknown"}, number, 0);
        else if (std::all_of(pe.waits.begin(), pe.waits.end(), std::mem_fn(&WaitReport::is_in_background)))
            add("", {absence < outside_after ? "working" : "outside"}, number, absence);
    }

    const View& view_;
    std::map<std::string, std::set<int>> present_;
    std::map<std::pair<std::uint64_t, int>, int> ahead_;  // by lock and waiter
    std::map<std::string, std::size_t> indexes_;
};

}  // namespace

std::string PeGroup::text() const {
    const long from = std::lround(least);
    const long to = std::lround(most);
    const std::string length = concat(" for ", to - from > 1 ? concat(from, " to ") : "", to, " s");
    const std::string_view is = state;
    if (is == "working") return "at work, with calls of the library";
    if (is == "outside") return "outside the library" + length;
    if (is == "stopped") return "stopped" + length;
    if (is == "silent") return "not answering";
    if (is == "unknown") return "out of sight, since no PE here runs that could ask";
    const std::string file = call.file.substr(call.file.rfind('/') + 1);
    return concat(is == "polling"    ? "in a loop of "
                  : is_in_background ? "with an unfinished "
                                     : "in ",
                  routine,
                  !file.empty()           ? concat(" at ", file, ':', call.line)
                  : call.function.empty() ? ""
                                          : " in " + call.function,
                  length);
}

std::string View::name(const std::vector<int>& numbers) const {
    const std::string& host = pe(numbers.front()).host;
    const bool has_one = std::all_of(numbers.begin(), numbers.end(), [&](int one) { return pe(one).host == host; });
    return pes_text(numbers) + (has_one && !host.empty() ? " on " + host : "");
}

std::vector<PeGroup> groups_in(const View& view) {
    std::vector<PeGroup> groups = Grouping(view).groups;
    std::stable_sort(groups.begin(), groups.end(),
                     [](const PeGroup& a, const PeGroup& b) { return a.pes[0] < b.pes[0]; });
    return groups;
}

std::vector<RailView> rails_in(const View& view) {
    std::vector<RailView> rails;
    std::map<std::pair<std::string, std::string>, std::size_t> indexes;
    for (const Pe& pe : view.pes) {
        const auto rail_of = [&](const Health::Rail& rail) -> RailView& {
            const auto [entry, is_new] = indexes.try_emplace({pe.host, rail.nic}, rails.size());
            return is_new ? rails.emplace_back(RailView{pe.host, rail.nic}) : rails[entry->second];
        };
        for (const Health::Rail& rail : pe.health.rails) {
            rail_of(rail).rate += pe.is_live() ? rail.rate : 0;
            rail_of(rail).failures += rail.failures;
        }
        for (const Health::BadLink& link : pe.health.bad_links) {
            RailView& rail = rail_of(pe.health.rails.at(link.local_rail));
            ++(link.is_slow ? rail.links_slow : rail.links_down);
        }
    }
    return rails;
}

}  // namespace railshmem::top

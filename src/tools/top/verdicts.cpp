// Says why a job stands still, or what is wrong with its network.
#include <cmath>

#include "tools/top/view.hpp"

namespace railshmem::top {
namespace {

// The statuses are of different moments, so nothing is concluded from a shorter wait.
constexpr Seconds settled = 1;
constexpr Seconds unanswered_after = 2;

using Verdicts = std::vector<Verdict>;

bool is_in(const PeGroup& group, std::string_view state) { return group.state == state; }
bool is_blocked(const PeGroup& group) {
    return !group.routine.empty() && !group.is_in_background && group.least >= settled;
}
const char* verb(const std::vector<int>& pes, const char* one, const char* several) {
    return pes.size() == 1 ? one : several;
}
std::string doing(const View& view, const PeGroup& group) {
    return concat(view.name(group.pes), verb(group.pes, " is ", " are "), group.text());
}

void find_silence(const View& view, Verdicts& verdicts) {
    std::set<std::string> answering;
    std::vector<const PeGroup*> silent;
    for (const Pe& pe : view.pes)
        if (pe.state != Pe::State::silent) answering.insert(pe.host);
    for (const PeGroup& group : view.groups) {
        if (is_in(group, "silent")) silent.push_back(&group);
        if (is_in(group, "stopped"))
            verdicts.push_back({"stopped", group.pes, doing(view, group) + ", by a signal or in a debugger."});
    }
    if (silent.size() > 1 && answering.size() == 1)
        verdicts.push_back(
            {"cut-off", {}, concat("No other host answers. ", *answering.begin(), " may be cut off itself.")});
    for (const PeGroup* group : silent) {
        const std::string& host = view.pe(group->pes[0]).host;
        verdicts.push_back({"lost-host", group->pes,
                            answering.contains(host)
                                ? concat(view.name(group->pes), verb(group->pes, " does", " do"), " not answer.")
                                : concat(host, ", with ", pes_text(group->pes),
                                         ", does not answer: it is cut off, or all its PEs are stopped.")});
    }
}

// A NIC that many bad links have in common is their cause. Between two hosts, either end may be.
void find_bad_rails(const View& view, bool is_slow, Verdicts& verdicts) {
    std::map<std::string, std::set<std::string>> others;  // the ends of the bad links of each NIC
    for (const Pe& pe : view.pes)
        for (const Health::BadLink& link : pe.health.bad_links) {
            const Pe& peer = view.pe(link.pe);
            if (link.is_slow != is_slow || !peer.is_live() || link.remote_rail >= peer.health.rails.size()) continue;
            const std::string ours = concat(pe.health.rails.at(link.local_rail).nic, " of ", pe.host);
            const std::string theirs = concat(peer.health.rails[link.remote_rail].nic, " of ", peer.host);
            others[ours].insert(theirs);
            others[theirs].insert(ours);
        }
    const auto has_fewer = [](const auto& a, const auto& b) { return a.second.size() < b.second.size(); };
    for (auto worst = others.begin();
         !others.empty() && !(worst = std::max_element(others.begin(), others.end(), has_fewer))->second.empty();) {
        const auto [nic, ends] = *worst;
        const char* fault = is_slow ? " is slow, and is set aside" : " has failed";
        verdicts.push_back({is_slow ? "slow-rail" : "failed-rail",
                            {},
                            concat(ends.size() == 1 ? concat("The link between ", nic, " and ", *ends.begin(), fault)
                                                    : concat(nic, fault, ", toward ", ends.size(), " other NICs"),
                                   ". Other rails carry its work. Check the cable, the switch port and the MTU.")});
        others.erase(nic);
        for (const std::string& end : ends) others[end].erase(nic);
    }
}

void find_unanswered_work(const View& view, Verdicts& verdicts) {
    const Pe* longest = nullptr;
    for (const Pe& pe : view.pes)
        if (pe.is_live() && pe.health.unanswered > (longest ? longest->health.unanswered : unanswered_after) &&
            view.pe(pe.health.oldest_work.pe).is_live())
            longest = &pe;
    if (!longest) return;
    const std::vector number{static_cast<int>(longest - view.pes.data())};
    verdicts.push_back(
        {"unanswered", number,
         concat(view.name(number), " has had no answer for ", std::lround(longest->health.unanswered), " s to ",
                longest->health.oldest_work.detail, ", though that PE runs. Check that rail and its MTU.")});
}

// Members that wait at different lines of one routine are in the same collective.
void find_mismatches(const View& view, Verdicts& verdicts) {
    std::map<std::string, const PeGroup*> firsts;
    for (const PeGroup& group : view.groups) {
        if (!is_blocked(group) || group.team.empty()) continue;
        const PeGroup& first = *firsts.try_emplace(group.team, &group).first->second;
        if (first.routine == group.routine || (group.team.starts_with("SHMEM") && group.team != "SHMEM_TEAM_WORLD" &&
                                               view.pe(first.pes[0]).host != view.pe(group.pes[0]).host))
            continue;
        verdicts.push_back({"different-collectives", (group.pes.size() <= first.pes.size() ? group : first).pes,
                            concat("The members of ", group.team, " are in different collectives: ", doing(view, first),
                                   ", but ", doing(view, group), '.')});
        return;
    }
}

class CycleSearch {
public:
    explicit CycleSearch(const View& view) : waits_of_(view.pes.size()) {
        for (const PeGroup& group : view.groups)
            for (const int pe : group.pes)
                if (is_blocked(group)) waits_of_[static_cast<std::size_t>(pe)].push_back(&group);
        for (const PeGroup& group : view.groups)
            if (is_blocked(group) && visit(&group)) return;
    }

    std::vector<const PeGroup*> cycle;  // each waits for a PE of the next; empty if there is none

private:
    bool visit(const PeGroup* group) {  // NOLINT(misc-no-recursion)
        if (const auto found = std::find(cycle.begin(), cycle.end(), group); found != cycle.end())
            return cycle.erase(cycle.begin(), found), true;
        if (!visited_.insert(group).second) return false;
        cycle.push_back(group);
        // An answer to an operation does not depend on what its target's program does.
        for (const int pe : group->kind == Awaited::Kind::peer ? std::vector<int>() : group->blockers)
            for (const PeGroup* next : waits_of_.at(static_cast<std::size_t>(pe)))
                if (visit(next)) return true;
        cycle.pop_back();
        return false;
    }

    std::vector<std::vector<const PeGroup*>> waits_of_;
    std::set<const PeGroup*> visited_;
};

void find_cycle(const View& view, Verdicts& verdicts) {
    const std::vector<const PeGroup*> cycle = CycleSearch(view).cycle;
    if (cycle.empty()) return;
    const bool is_of_teams =
        std::none_of(cycle.begin(), cycle.end(), [](const PeGroup* one) { return one->team.empty(); });
    std::set<int> pes;
    std::vector<std::string> steps;
    for (const PeGroup* group : cycle) {
        pes.insert(group->pes.begin(), group->pes.end());
        steps.push_back(concat(doing(view, *group), ", waiting for ", group->awaited));
    }
    verdicts.push_back({is_of_teams ? "different-teams" : "cycle",
                        {pes.begin(), pes.end()},
                        concat(is_of_teams ? "PEs are in collectives on different teams: " : "A cycle of waits: ",
                               joined(steps, "; "), '.')});
}

// Nobody knows who is to write a word. But if all others wait, it can only be one of the few that run.
void find_straggler(const View& view, Verdicts& verdicts) {
    std::set<int> blocked;
    std::set<int> named;
    std::vector<const PeGroup*> on_words;
    for (const PeGroup& group : view.groups) {
        if (!is_blocked(group)) continue;
        blocked.insert(group.pes.begin(), group.pes.end());
        named.insert(group.blockers.begin(), group.blockers.end());
        if (group.kind == Awaited::Kind::word || (group.kind == Awaited::Kind::mailbox && group.blockers.empty()))
            on_words.push_back(&group);
    }
    if (blocked.size() == view.pes.size() && !on_words.empty())
        verdicts.push_back({"all-wait", on_words[0]->pes,
                            concat("All PEs wait, so only another thread can end this: ", doing(view, *on_words[0]),
                                   ", waiting for ", on_words[0]->awaited, '.')});
    const bool are_few = !on_words.empty() && 2 * blocked.size() >= view.pes.size();
    for (PeGroup group : view.groups) {
        if (!is_in(group, "outside") && !is_in(group, "working")) continue;
        std::erase_if(group.pes, [&](int pe) { return !are_few && !named.contains(pe); });
        if (group.pes.empty()) continue;
        verdicts.push_back({"straggler", group.pes,
                            concat(view.name(group.pes),
                                   verb(group.pes, " is the straggler: it is ", " are the stragglers: they are "),
                                   group.text(), ", while ", pes_text({blocked.begin(), blocked.end()}),
                                   blocked.size() == 1 ? " waits." : " wait.")});
    }
}

}  // namespace

std::vector<Verdict> verdicts_on(const View& view) {
    Verdicts verdicts;
    find_silence(view, verdicts);
    find_unanswered_work(view, verdicts);
    // A message that is held up leaves some members of a collective behind, which looks like a mistake of the program.
    for (const auto find : {find_mismatches, find_cycle, find_straggler})
        if (verdicts.empty()) find(view, verdicts);
    for (const bool is_slow : {false, true}) find_bad_rails(view, is_slow, verdicts);
    return verdicts;
}

}  // namespace railshmem::top

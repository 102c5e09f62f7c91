// Habits that are known to cost time, each with its remedy.
#include <algorithm>

#include "profile/analysis.hpp"

namespace railshmem::profile {
namespace {

std::string calls_of(const Line& line) {
    return count_text(line.total.calls) + " calls of " + line.place.routine + " took " + time_text(line.total.time);
}

void find_in_line(const Analysis& analysis, const Line& line, std::vector<Finding>& findings) {
    const Cost& total = line.total;
    if (total.calls < 200 * static_cast<std::uint64_t>(line.pes) || total.time < analysis.in_library / 50) return;
    if (line.kind == Kind::blocking_fetch)
        findings.push_back({"blocking-atomics", line.place.text(),
                            "A loop of blocking atomics: " + calls_of(line) + ".",
                            "Between hosts each waits for a round trip. Issue many in their _nbi form and then one "
                            "shmem_quiet, or use a form that fetches nothing. If the next step depends on the value, "
                            "send that work to the data's PE in a mailbox: man shmemx_mailbox_send."});
    if (line.kind == Kind::blocking_get && total.bytes / total.calls <= 4096)
        findings.push_back({"blocking-gets", line.place.text(),
                            "A loop of small blocking gets: " + calls_of(line) + ".",
                            "Between hosts each waits for a round trip. Issue many with shmem_get_nbi, and then one "
                            "shmem_quiet. If the next step depends on the value, send that work to the data's PE in a "
                            "mailbox: man shmemx_mailbox_send."});
    if (line.kind == Kind::quiet && total.lone_puts >= total.calls / 10 * 9)
        findings.push_back(
            {"quiet-after-each-put", line.place.text(), "A quiet after every put: " + calls_of(line) + ".",
             "Call it once, after the loop. If only the order matters, use shmem_fence or a put-with-signal."});
}

bool is_notable(const Analysis& analysis, Nanoseconds delay) {
    return delay >= std::max<Nanoseconds>(analysis.elapsed / 20, 5'000'000);
}

std::string pe_on_host(const Analysis& analysis, int pe) {
    return "PE " + std::to_string(pe) + " on " + analysis.pes.at(static_cast<std::size_t>(pe)).host;
}

void find_causes(const Analysis& analysis, std::vector<Finding>& findings) {
    if (const auto lock = analysis.locks.begin();
        lock != analysis.locks.end() && lock->holder >= 0 && is_notable(analysis, lock->waited))
        findings.push_back({"contended-lock", lock->taken.text(),
                            "PEs waited " + time_text(lock->waited) + " for the lock " + lock->name + ". " +
                                pe_on_host(analysis, lock->holder) + " held it longest, for " + time_text(lock->held) +
                                ".",
                            "Do less between this line and shmem_clear_lock, split the lock, or use an atomic."});
    if (const auto sender = analysis.senders.begin();
        sender != analysis.senders.end() && is_notable(analysis, sender->waited))
        findings.push_back({"late-signal", sender->place.text(),
                            "Waits for the signal " + sender->signal + " took " + time_text(sender->waited) +
                                " until " + pe_on_host(analysis, sender->pe) + " sent it.",
                            "Have that PE send earlier, or do other work before this line."});
}

void find_bad_rails(const Analysis& analysis, std::vector<Finding>& findings) {
    std::map<std::string, double> peaks;  // by host
    for (const auto& [key, rail] : analysis.rails) peaks[key.first] = std::max(peaks[key.first], rail.peak());
    const auto times = [](std::uint64_t count) { return count == 1 ? "once" : count_text(count) + " times"; };
    std::size_t found = 0;
    for (const auto& [key, rail] : analysis.rails) {
        if (rail.first_incident == INT64_MAX || rail.failures + rail.slowdowns + rail.paused == 0 || ++found > 6)
            continue;
        const std::string what = rail.failures > 0    ? "failed " + times(rail.failures)
                                 : rail.slowdowns > 0 ? "was set aside as slow " + times(rail.slowdowns)
                                                      : "went silent, and was connected anew";
        findings.push_back(
            {rail.failures > 0    ? "failed-rail"
             : rail.slowdowns > 0 ? "slow-rail"
                                  : "paused-rail",
             "",
             "On " + key.first + ", a link of " + rail.name + ' ' + what + ", from " + time_text(rail.first_incident) +
                 " into the run." +
                 (rail.paused > 0 ? " Work stood still there for " + time_text(rail.paused) + '.' : "") +
                 " The rail reached " + rate_text(rail.peak()) + ", and the host's best " +
                 rate_text(peaks[key.first]) + '.',
             "Check the cable, the switch port and the MTU at both ends. oshbench links measures each link."});
    }
}

void find_latecomer(const Analysis& analysis, std::vector<Finding>& findings) {
    const auto [pe, delay] = analysis.latecomer;
    if (pe < 0 || !is_notable(analysis, delay)) return;
    const auto line = std::find_if(analysis.lines.begin(), analysis.lines.end(), [](const Line& one) {
        return one.kind == Kind::barrier || one.kind == Kind::collective;
    });
    findings.push_back({"late-pe", line->place.text(),
                        pe_on_host(analysis, pe) + " arrives last at barriers and collectives. The others wait " +
                            time_text(delay) + " for it.",
                        "Give it less work before this line, or see whether it shares its core."});
}

void find_crowded_threads(const Analysis& analysis, std::vector<Finding>& findings) {
    const auto is_crowded = [](const Pe& pe) { return pe.has_one_core && pe.threads > 1; };
    const auto first = std::find_if(analysis.pes.begin(), analysis.pes.end(), is_crowded);
    if (first == analysis.pes.end()) return;
    const auto others = std::count_if(first + 1, analysis.pes.end(), is_crowded);
    findings.push_back({"threads-on-one-core", "",
                        "All threads of PE " + std::to_string(first - analysis.pes.begin()) + " are bound to one core" +
                            (others == 0 ? "." : ", as are those of " + std::to_string(others) + " more."),
                        "Give each PE a core for each thread: --map-by slot:PE=4 or --bind-to none for mpirun, "
                        "--cpus-per-task=4 for srun."});
}

void find_idle_rails(const Analysis& analysis, std::vector<Finding>& findings) {
    std::map<std::string, std::pair<const Rail*, const Rail*>> hosts;  // the least and the most used
    const auto load = [](const Rail* rail) { return rail->sent + rail->fetched; };
    for (const auto& [key, rail] : analysis.rails) {
        auto& [least, most] = hosts[key.first];
        if (!least || load(&rail) < load(least)) least = &rail;
        if (!most || load(&rail) > load(most)) most = &rail;
    }
    for (const auto& [host, extremes] : hosts) {
        const auto [least, most] = extremes;
        if (load(most) < 100'000'000 || load(least) > load(most) / 1000) continue;
        findings.push_back({"idle-rail", "",
                            "On " + host + ", " + most->name + " carried " + bytes_text(load(most)) + " and " +
                                least->name + " next to nothing.",
                            "If both are meant for the job, set SHMEM_OFI_TX_POLICY=adaptive."});
        return;
    }
}

}  // namespace

std::vector<Finding> findings_in(const Analysis& analysis) {
    std::vector<Finding> findings;
    find_bad_rails(analysis, findings);
    const std::size_t most = findings.size() + 6;
    for (const Line& line : analysis.lines)
        if (findings.size() < most) find_in_line(analysis, line, findings);
    find_latecomer(analysis, findings);
    find_causes(analysis, findings);
    find_crowded_threads(analysis, findings);
    find_idle_rails(analysis, findings);
    return findings;
}

}  // namespace railshmem::profile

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
                            "shmem_quiet, or use a form that fetches nothing."});
    if (line.kind == Kind::blocking_get && total.bytes / total.calls <= 4096)
        findings.push_back(
            {"blocking-gets", line.place.text(), "A loop of small blocking gets: " + calls_of(line) + ".",
             "Between hosts each waits for a round trip. Issue many with shmem_get_nbi, and then one shmem_quiet."});
    if (line.kind == Kind::quiet && total.lone_puts >= total.calls / 10 * 9)
        findings.push_back(
            {"quiet-after-each-put", line.place.text(), "A quiet after every put: " + calls_of(line) + ".",
             "Call it once, after the loop. If only the order matters, use shmem_fence or a put-with-signal."});
}

void find_latecomer(const Analysis& analysis, std::vector<Finding>& findings) {
    const auto [pe, delay] = analysis.latecomer;
    if (pe < 0 || delay < std::max<Nanoseconds>(analysis.elapsed / 20, 5'000'000)) return;
    const auto line = std::find_if(analysis.lines.begin(), analysis.lines.end(), [](const Line& one) {
        return one.kind == Kind::barrier || one.kind == Kind::collective;
    });
    findings.push_back({"late-pe", line->place.text(),
                        "PE " + std::to_string(pe) + " on " + analysis.pes[static_cast<std::size_t>(pe)].host +
                            " arrives last at barriers and collectives. The others wait " + time_text(delay) +
                            " for it.",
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
    std::map<std::string, std::pair<const Summary::Rail*, const Summary::Rail*>> hosts;  // the least and the most used
    const auto load = [](const Summary::Rail* rail) { return rail->sent + rail->fetched; };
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
    for (const Line& line : analysis.lines)
        if (findings.size() < 6) find_in_line(analysis, line, findings);
    find_latecomer(analysis, findings);
    find_crowded_threads(analysis, findings);
    find_idle_rails(analysis, findings);
    return findings;
}

}  // namespace railshmem::profile

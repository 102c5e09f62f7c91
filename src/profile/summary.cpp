#include "profile/summary.hpp"

#include <sched.h>
#include <shmemx.h>
#include <unistd.h>

#include <cstring>
#include <filesystem>
#include <fstream>
#include <map>

namespace railshmem::profile {
namespace {

// `move` gets the address and the size of each plain value, in an order that serves both directions.
template <class Move>
void traverse(Summary& summary, const Move& move) {
    const auto plain = [&](auto&... values) { (move(&values, sizeof values), ...); };
    const auto sized = [&](auto& items) {
        std::size_t count = items.size();
        plain(count);
        items.resize(count);
    };
    const auto flat = [&](auto&... arrays) {
        ((sized(arrays), move(arrays.data(), arrays.size() * sizeof arrays[0])), ...);
    };
    plain(summary.has_one_core, summary.threads, summary.elapsed);
    flat(summary.host, summary.cpus, summary.targets, summary.events);
    sized(summary.entries);
    for (auto& [place, kind, cost] : summary.entries) {
        flat(place.routine, place.file, place.function);
        plain(place.line, kind, cost);
    }
    sized(summary.rails);
    for (auto& [name, sent, fetched] : summary.rails) {
        flat(name);
        plain(sent, fetched);
    }
}

std::string first_line(const std::filesystem::path& path) {
    std::string line;
    std::getline(std::ifstream(path), line);
    return line;
}

// In the kernel's ticks.
long cpu_time(const std::filesystem::path& task) {
    const std::string status = first_line(task / "stat");
    std::istringstream fields(status.substr(status.rfind(')') + 1));
    std::string skipped;
    for (int field = 3; field < 14; ++field) fields >> skipped;
    long user = 0;
    long system = 0;
    fields >> user >> system;
    return user + system;
}

// A thread counts if it took a tenth of the process's time. Those that have ended can only be counted as one.
void describe_threads(Summary& summary) {
    const long whole = cpu_time("/proc/self");
    const long notable = std::max(whole / 10, 5L);
    long ended = whole;
    int busy = 0;
    cpu_set_t cpus{};
    std::error_code ignored;
    for (const auto& task : std::filesystem::directory_iterator("/proc/self/task", ignored)) {
        const long time = cpu_time(task.path());
        ended -= time;
        if (first_line(task.path() / "comm").starts_with("shmem-")) continue;
        busy += time >= notable;
        if (cpu_set_t own{}; sched_getaffinity(std::stoi(task.path().filename()), sizeof own, &own) == 0)
            CPU_OR(&cpus, &cpus, &own);
    }
    summary.threads = std::max(summary.threads, ended >= notable ? std::max(busy, 1) + 1 : busy);

    std::map<std::string, int> cores;
    for (int cpu = 0; cpu < CPU_SETSIZE; ++cpu) {
        if (!CPU_ISSET(cpu, &cpus)) continue;
        const std::string number = std::to_string(cpu);
        const std::string siblings =
            first_line("/sys/devices/system/cpu/cpu" + number + "/topology/thread_siblings_list");
        ++cores[siblings.empty() ? number : siblings];
        if (cpu == 0 || !CPU_ISSET(cpu - 1, &cpus))
            summary.cpus += (summary.cpus.empty() ? "" : ",") + number;
        else if (cpu + 1 == CPU_SETSIZE || !CPU_ISSET(cpu + 1, &cpus))
            summary.cpus += '-' + number;
    }
    summary.has_one_core =
        cores.size() == 1 && (CPU_COUNT(&cpus) == 1 || CPU_COUNT(&cpus) < sysconf(_SC_NPROCESSORS_ONLN));
}

// A line may have several calls, as in an unrolled loop, and several threads.
void add_calls(Summary& summary, Recorder& all) {
    const std::lock_guard lock(all.mutex);
    std::map<const void*, shmemx_call_t> described;
    std::map<Place, std::uint32_t> numbers;
    std::map<std::pair<std::uint32_t, std::uint32_t>, std::uint32_t> entry_of;  // by thread and site
    std::map<std::uint64_t, Summary::Target> targets;
    for (const auto& log : all.logs) {
        for (const Site& site : log->sites) {
            const char* routine = site.routine;
            if (!routine) continue;
            const auto [call, is_new] = described.try_emplace(site.address);
            if (is_new && site.address) shmemx_describe_call(site.address, &call->second);
            const Place place{routine, call->second.file, site.address ? call->second.function : "elsewhere",
                              call->second.line};
            const std::uint32_t number = numbers.try_emplace(place, numbers.size()).first->second;
            if (number == summary.entries.size()) summary.entries.push_back({place, site.kind, {}});
            summary.entries[number].cost += {site.calls.get(), site.bytes.get(), site.time.get(), site.lone_puts.get()};
            entry_of[{log->number, &site - log->sites.data()}] = number;
        }
        for (std::size_t index = 0; index < log->traffic.size(); ++index) {
            const Traffic& traffic = log->traffic[index];
            if (traffic.calls.get() == 0) continue;
            Summary::Target& target = targets[index];
            target = {index * static_cast<std::size_t>(all.pes_per_target), target.calls + traffic.calls.get(),
                      target.bytes + traffic.bytes.get()};
        }
    }
    for (const auto& entry : targets) summary.targets.push_back(entry.second);
    for (Event event : all.timeline.events())
        if (const auto entry = entry_of.find({event.thread, event.site}); entry != entry_of.end()) {
            event.site = entry->second;
            summary.events.push_back(event);
        }
    summary.threads = static_cast<int>(std::max<std::size_t>(all.logs.size(), 1));
}

}  // namespace

Summary Summary::of_this_pe() {
    Summary summary;
    summary.elapsed = clock_now() - recorder().started;
    std::array<char, 256> host{};
    gethostname(host.data(), host.size() - 1);
    summary.host = host.data();
    add_calls(summary, recorder());
    describe_threads(summary);
    std::vector<shmemx_rail_t> rails(static_cast<std::size_t>(std::max(shmemx_query_rails(nullptr, 0, 0), 0)));
    shmemx_query_rails(rails.data(), static_cast<int>(rails.size()), sizeof(shmemx_rail_t));
    for (const shmemx_rail_t& rail : rails) summary.rails.push_back({rail.device, rail.bytes_sent, rail.bytes_fetched});
    return summary;
}

std::string Summary::packed() {
    std::string bytes;
    traverse(*this, [&](const void* value, std::size_t size) { bytes.append(static_cast<const char*>(value), size); });
    return bytes;
}

Summary Summary::unpacked(std::string_view bytes) {
    Summary summary;
    traverse(summary,
             [&](void* value, std::size_t size) { bytes.remove_prefix(bytes.copy(static_cast<char*>(value), size)); });
    return summary;
}

}  // namespace railshmem::profile

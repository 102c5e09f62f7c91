#include "profile/summary.hpp"

#include <sched.h>
#include <shmemx.h>
#include <unistd.h>

#include <cstring>
#include <filesystem>
#include <fstream>
#include <map>

#include "profile/python.hpp"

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
    flat(summary.host, summary.cpus, summary.targets, summary.events, summary.locks, summary.sends, summary.waits);
    sized(summary.entries);
    for (auto& [place, kind, cost] : summary.entries) {
        flat(place.routine, place.file, place.function);
        plain(place.line, kind, cost);
    }
    sized(summary.rails);
    for (RailHistory& rail : summary.rails) {
        flat(rail.name, rail.points, rail.incidents);
        plain(rail.sent, rail.fetched, rail.failures, rail.slowdowns, rail.returns, rail.paused);
    }
    sized(summary.words);
    for (auto& [word, name] : summary.words) plain(word), flat(name);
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

Place place_of(const Site& site, std::map<const void*, shmemx_call_t>& described) {
    if (!site.address) return {site.routine.load(), "", "elsewhere"};
    if (const auto* python = static_cast<const PythonLine*>(site.address); site.is_python_line)
        return {site.routine.load(), python->file, python->function, python->line};
    const auto [call, is_new] = described.try_emplace(site.address);
    if (is_new) shmemx_describe_call(site.address, &call->second);
    return {site.routine.load(), call->second.file, call->second.function, call->second.line};
}

using EntryNumbers = std::map<const Site*, std::uint32_t>;

// A line may have several calls, as in an unrolled loop, and several threads. One that has not returned counts so far.
EntryNumbers add_calls(Summary& summary, Recorder& all) {
    const std::lock_guard lock(all.mutex);
    std::map<const void*, shmemx_call_t> described;
    std::map<Place, std::uint32_t> numbers;
    EntryNumbers entry_of;
    std::map<std::uint64_t, Summary::Target> targets;
    for (const auto& log : all.logs) {
        const Site* open = log->open_site.get();
        const Nanoseconds open_since = log->open_since.get() - all.started;
        const Nanoseconds open_time = std::max<Nanoseconds>(summary.elapsed - open_since, 0);
        for (const Site& site : log->sites) {
            if (!site.routine || site.is_from_python) continue;
            const Place place = place_of(site, described);
            const std::uint32_t number = numbers.try_emplace(place, numbers.size()).first->second;
            if (number == summary.entries.size()) summary.entries.push_back({place, site.kind, {}});
            summary.entries[number].cost += {site.calls.get(), site.bytes.get(),
                                             site.time.get() + (&site == open ? open_time : 0), site.lone_puts.get()};
            entry_of[&site] = number;
            if (&site == open && all.timeline.is_on())
                summary.events.push_back({open_since, open_time, number, log->number});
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
    for (Event event : all.timeline.items())
        if (const auto entry = entry_of.find(&all.logs[event.thread]->sites[event.site]); entry != entry_of.end()) {
            event.site = entry->second;
            summary.events.push_back(event);
        }
    summary.threads = static_cast<int>(std::max<std::size_t>(all.logs.size(), 1));
    return entry_of;
}

void add_words(Summary& summary, Recorder& all, const EntryNumbers& entry_of) {
    std::map<const void*, std::uint64_t> named;
    const auto name = [&](const void* word) {
        const auto [entry, is_new] = named.try_emplace(word);
        if (std::array<char, 128> text{}; is_new) {
            entry->second = shmemx_describe_address(word, text.data(), text.size());
            summary.words.emplace_back(entry->second, text.data());
        }
        return entry->second;
    };
    for (const LockLog::Use& use : all.locks.uses())
        if (entry_of.contains(use.site))
            summary.locks.push_back({name(use.lock), entry_of.at(use.site), use.waited, use.held});
    for (const WordEvent& wait : all.waits.items())
        if (entry_of.contains(wait.site))
            summary.waits.push_back({name(wait.word), entry_of.at(wait.site), wait.end, wait.length});
    for (const WordEvent& send : all.signals.items())
        summary.sends.push_back({shmemx_describe_address(send.word, nullptr, 0),
                                 static_cast<std::uint64_t>(send.target), send.end, send.length});
}

}  // namespace

Summary Summary::of_this_pe() {
    Summary summary;
    summary.elapsed = clock_now() - recorder().started;
    std::array<char, 256> host{};
    gethostname(host.data(), host.size() - 1);
    summary.host = host.data();
    summary.rails = recorder().rails.histories(summary.elapsed);
    add_words(summary, recorder(), add_calls(summary, recorder()));
    describe_threads(summary);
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

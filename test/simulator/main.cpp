// Runs the library's network route, unchanged, on a made-up network and a virtual clock.
#include <charconv>
#include <csignal>
#include <iostream>
#include <map>

#include "base/error.hpp"
#include "random_job.hpp"
#include "scenarios.hpp"

namespace {

constexpr const char* usage =
    R"(Usage: simulate seeds FIRST [COUNT]        random programs, checked against the rules of order
       simulate mailboxes FIRST COUNT      random handlers that forward, while links fail
       simulate items HOSTS PES ITEMS      a mailbox with so many items from each PE, and its memory
       simulate updates HOSTS PES UPDATES  random updates by so many PEs on each host, and a barrier
       simulate long-link | slow-peer | waiting-thread | overlap | flushes | shut-out-link
       simulate mute-link | crossed-questions | crowded-probes | stuck-queues | lost-welcome | held-buffers | lost-batch
       simulate bystander | dead-nic | firewall | long-outage | resets | long-cut
       simulate congestion | dead-links | moved-batches | slow-connect | early-probe | unknown-fate
       simulate patient-hosts | cut-host HOSTS | stopped-host HOSTS | watch-traffic HOSTS
)";

std::string replay;

void print_replay(int /*status*/) {
    [[maybe_unused]] const ssize_t written = write(STDERR_FILENO, replay.data(), replay.size());
}

void run_seeds(std::uint64_t first, std::uint64_t count) {
    railshmem::abort_hook = print_replay;
    for (const int crash : {SIGSEGV, SIGBUS, SIGFPE, SIGABRT})
        std::signal(crash, [](int number) {
            print_replay(number);
            _exit(EXIT_FAILURE);
        });
    simulator::Outcome total{};
    for (std::uint64_t seed = first; seed - first < count; ++seed) {
        replay = railshmem::concat("seed ", seed, " failed. To replay it: simulate seeds ", seed, '\n');
        const simulator::Outcome outcome = simulator::run_random_job(seed);
        total = {total.seconds + outcome.seconds, total.operations + outcome.operations,
                 total.messages + outcome.messages, total.losses + outcome.losses};
    }
    std::cout.precision(12);
    std::cout << count << " seeds passed: " << total.operations << " operations, " << total.messages << " messages, "
              << total.losses << " links given up, " << total.seconds << " virtual seconds\n";
}

}  // namespace

int main(int count, char** words) {
    std::string_view command = count > 1 ? words[1] : "";
    std::vector<std::uint64_t> numbers;
    for (int i = 2; i < count; ++i) {
        const std::string_view word = words[i];
        const auto [end, error] = std::from_chars(word.begin(), word.end(), numbers.emplace_back());
        if (error != std::errc() || end != word.end()) command = "";
    }
    const std::map<std::string_view, void (*)()> scenarios{
        {"long-link", simulator::long_link},
        {"slow-peer", simulator::slow_peer},
        {"waiting-thread", simulator::waiting_thread},
        {"overlap", simulator::overlap},
        {"flushes", simulator::flushes},
        {"mute-link", simulator::mute_link},
        {"crossed-questions", simulator::crossed_questions},
        {"crowded-probes", simulator::crowded_probes},
        {"stuck-queues", simulator::stuck_queues},
        {"shut-out-link", simulator::shut_out_link},
        {"lost-welcome", simulator::lost_welcome},
        {"held-buffers", simulator::held_buffers},
        {"lost-batch", simulator::lost_batch},
        {"bystander", simulator::bystander},
        {"dead-nic", simulator::dead_nic},
        {"firewall", simulator::firewall},
        {"long-outage", simulator::long_outage},
        {"resets", simulator::resets},
        {"long-cut", simulator::long_cut},
        {"congestion", simulator::congestion},
        {"dead-links", simulator::dead_links},
        {"moved-batches", simulator::moved_batches},
        {"slow-connect", simulator::slow_connect},
        {"early-probe", simulator::early_probe},
        {"unknown-fate", simulator::unknown_fate},
        {"patient-hosts", simulator::patient_hosts},
    };
    const std::map<std::string_view, void (*)(std::size_t)> by_hosts{
        {"cut-host", simulator::cut_host},
        {"stopped-host", simulator::stopped_host},
        {"watch-traffic", simulator::watch_traffic},
    };
    if (command == "seeds" && (numbers.size() == 1 || numbers.size() == 2)) {
        run_seeds(numbers[0], numbers.size() == 2 ? numbers[1] : 1);
    } else if (command == "mailboxes" && numbers.size() == 2) {
        railshmem::abort_hook = print_replay;
        for (std::uint64_t seed = numbers[0]; seed - numbers[0] < numbers[1]; ++seed) {
            replay = railshmem::concat("seed ", seed, " failed. To replay it: simulate mailboxes ", seed, " 1\n");
            simulator::forward_items(seed);
        }
    } else if (command == "items" && numbers.size() == 3 && numbers[0] >= 1 && numbers[1] >= 1) {
        simulator::mailbox_memory(numbers[0], numbers[1], numbers[2]);
    } else if (command == "updates" && numbers.size() == 3 && numbers[0] >= 2 && numbers[1] >= 1) {
        simulator::random_updates(numbers[0], numbers[1], numbers[2]);
    } else if (by_hosts.contains(command) && numbers.size() == 1 && numbers[0] >= 2) {
        by_hosts.at(command)(numbers[0]);
    } else if (const auto scenario = scenarios.find(command); scenario != scenarios.end()) {
        scenario->second();
    } else {
        std::cerr << usage;
        return 2;
    }
}

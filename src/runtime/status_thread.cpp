#include "runtime/status_thread.hpp"

#include "base/thread.hpp"
#include "network/network.hpp"

namespace railshmem {
namespace {

constexpr Seconds writing_period = 0.5;
constexpr unsigned asker_bits = 24;
// Of a node that did not answer the last survey.
constexpr std::size_t most_asked = 8;

}  // namespace

StatusThread::StatusThread(std::uint64_t job, const Hosts& hosts, const Heap& heap, Collection& collection)
    : hosts_(hosts), heap_(heap), collection_(collection), status_{host_name(), getpid()} {
    status_.last_call = now();
    write_status();
    board_.label = {0, job, routes.me, static_cast<int>(routes.pes)};
    store_word(&board_.label.format, Board::present_format);
    thread_ = start_thread("shmem-status", [this] { ending_job_on_error([this] { run(); }); });
}

StatusThread::~StatusThread() {
    std::unique_lock lock(mutex_);
    is_stopping_ = true;
    lock.unlock();
    wakeup_.notify_one();
    thread_.join();
}

void StatusThread::run() {
    std::unique_lock lock(mutex_);
    while (!wakeup_.wait_for(lock, std::chrono::milliseconds(100), [&] { return is_stopping_; })) {
        look();
        if (now() - status_.written >= writing_period) write_status();
        if (const std::uint64_t tag = load_word(&board_.survey); tag != surveyed_) begin_survey(tag);
        if (const auto word = apply_atomic<std::uint64_t>(&board_.asker, AtomicOp::write, true, 0, 0); word != 0)
            answer(static_cast<int>(word % (1U << asker_bits)), word >> asker_bits);
        collection_.serve();
    }
}

void StatusThread::look() {
    ThreadsReport threads = look_at_threads();
    const Seconds time = now();
    const auto any_wait = [&](const auto& test) {
        return std::any_of(threads.waits.begin(), threads.waits.end(), test);
    };
    if (std::exchange(calls_, threads.calls) != threads.calls ||
        any_wait([](const WaitReport& wait) { return !wait.is_in_background; }))
        status_.last_call = time;
    if (routes.network &&
        any_wait([&](const WaitReport& wait) { return wait.is_polling && time - wait.since > tuning::call_period; }))
        routes.network->note_wait();
    if (threads.routine && *threads.routine) status_.routine = threads.routine;
    status_.threads = threads.threads;
    status_.waits = std::move(threads.waits);
}

void StatusThread::write_status() {
    const Seconds time = now();
    const Seconds elapsed = time - std::exchange(status_.written, time);
    status_.calls_per_second = static_cast<double>(calls_ - std::exchange(calls_at_writing_, calls_)) / elapsed;
    status_.heap_in_use = heap_.in_use();
    if (routes.network) {
        const Health before = std::exchange(status_.health, routes.network->health());
        for (std::size_t index = 0; index < before.rails.size(); ++index) {
            Health::Rail& rail = status_.health.rails[index];
            rail.rate = static_cast<double>(rail.bytes - before.rails[index].bytes) / elapsed;
        }
    }
    std::string blob = to_blob(status_);
    for (PeStatus shorter = status_; blob.size() > Page::capacity; blob = to_blob(shorter))
        shorter.waits.empty() ? void(shorter.health = {}) : shorter.waits.pop_back();
    board_.status.write(blob);
}

void StatusThread::begin_survey(std::uint64_t tag) {
    for (const Host& host : std::span(hosts_.all).first(nodes_.empty() ? hosts_.all.size() : 0)) {
        const std::size_t size = host.shares_memory ? host.pes.size() : 1;
        for (std::size_t first = 0; first < host.pes.size(); first += size)
            nodes_.push_back({std::span(host.pes).subspan(first, size), static_cast<std::size_t>(routes.me)});
        for (const int pe : host.pes) board_.inbox(pe).status.write(to_blob(PeStatus{host.name}));
    }
    const std::uint64_t last = std::exchange(surveyed_, tag);
    std::vector<int> unsent;
    for (Node& node : nodes_) {
        if (board_of(node.pes.front())) continue;
        // The one that was asked may be stopped.
        const bool is_silent = load_word(&board_.inbox(node.pes.front()).status.tag) < last;
        for (std::size_t left = is_silent ? std::min(most_asked, node.pes.size()) : 1; left > 0; --left)
            if (const int pe = node.pes[(node.turn += is_silent) % node.pes.size()]; !is_posting(pe))
                unsent.push_back(pe);
    }
    // The launcher has to tell of a PE that is new to us.
    const std::uint64_t word = tag << asker_bits | static_cast<unsigned>(routes.me);
    const auto ask = [&](int pe) { return post_word(pe, board_.asker, word); };
    std::erase_if(unsent, ask);
    answer(routes.me, tag);
    for (const Seconds limit = now() + writing_period; !unsent.empty() && now() < limit; std::erase_if(unsent, ask))
        sleep_for(2e-3);
}

void StatusThread::answer(int asker, std::uint64_t tag) const {
    for (const int pe : hosts_.all[hosts_.mine].pes) {
        const Board* theirs = board_of(pe);
        std::optional<std::string> blob;
        for (int tries = 0; theirs && tries < 3 && !(blob = theirs->status.read()); ++tries) yield_cpu();
        if (!blob) continue;
        auto status = from_blob<PeStatus>(*blob);
        status.read = now();
        if (!post_page(asker, board_.inbox(pe).status, to_blob(std::move(status)), tag)) return;
    }
}

}  // namespace railshmem

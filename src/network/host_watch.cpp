#include "network/host_watch.hpp"

#include <ctime>
#include <iomanip>
#include <set>

#include "network/worker.hpp"

namespace railshmem {

using tuning::call_period;

void HostWatch::look(Worker& worker, Seconds time) {
    const HostRing& ring = job_.ring;
    if (!is_on()) return;
    NodeMemory::Calls& shared = memory_.registry(0).calls;
    if (has_answered(worker, next_)) store_word(&shared.silent_since, 0.0);
    if (has_answered(worker, previous_)) previous_answered_ = time;
    if (unsent_hops_ != 0) call(worker, ring.next, next_, unsent_hops_, time);
    if (!next_.pes.empty()) unsent_hops_ = 0;
    if (job_.is_running()) running_at_ = time;

    const std::uint64_t hops = load_word(call_word()) == 0 ? 0 : std::atomic_ref(*call_word()).exchange(0);
    const bool waits = time - load_word(&shared.waited_at) < call_period || time - running_at_ > call_period;
    if (!waits && (hops == 0 || hops + 1 >= ring.hosts)) return;
    // The last caller has the connection, so it goes first.
    Seconds last = load_word(&shared.called_at);
    const double periods = !waits ? 0.5 : load_word(&shared.caller) == job_.me ? 1 : 1.5;
    if (time - last < periods * call_period || !std::atomic_ref(shared.called_at).compare_exchange_strong(last, time))
        return;
    store_word(&shared.caller, job_.me);

    // Time in which nobody waited, or the whole job stood still, does not count.
    const bool is_silent = load_word(&shared.silent_since) != 0;
    const Seconds silence = is_silent ? load_word(&shared.silence) + std::min(time - last, 2 * call_period) : 0;
    store_word(&shared.silence, silence);
    if (!is_silent) store_word(&shared.silent_since, time);
    judge(worker, silence, time);
    call(worker, ring.next, next_, waits ? 1 : hops + 1, time);
    if (next_.pes.empty()) unsent_hops_ = waits ? 1 : hops + 1;
    if (ring.hosts > 2 && silence > 0 && silence >= timeout_ - 4 * call_period)
        call(worker, ring.previous, previous_, ring.hosts, time);
}

// The PE that was called may be the only one that is stopped, so after a silence more are tried each time.
void HostWatch::call(Worker& worker, const HostRing::Host& host, Called& called, std::uint64_t hops,
                     Seconds time) const {
    if (called.pes.empty()) called.since = time;
    const std::size_t count = std::min(host.pes.size(), 8 * called.pes.size() + 1);
    for (std::size_t n = 0; n < count; ++n) {
        const int pe = host.pes[(worker.setup.local_rank + called.turn + n) % host.pes.size()];
        if (!worker.is_aside_busy(pe) && !worker.send_aside(pe, {}, {}, job_.ring.call_word, hops)) continue;
        if (std::find(called.pes.begin(), called.pes.end(), pe) == called.pes.end()) called.pes.push_back(pe);
    }
}

// A call may be stuck behind large messages that do not pass, while a new connection gets its answer.
bool HostWatch::has_answered(Worker& worker, Called& called) {
    const auto answering = std::find_if(called.pes.begin(), called.pes.end(), [&](int pe) {
        return !worker.is_aside_busy(pe) || worker.peers().target(pe)->heard_at > called.since;
    });
    if (answering == called.pes.end()) return false;
    called.turn += static_cast<std::size_t>(answering - called.pes.begin());
    called.pes.clear();
    return true;
}

// A host that is cut off finds its neighbour silent too. It holds back, so that the message is the other's.
void HostWatch::judge(Worker& worker, Seconds silence, Seconds time) const {
    const HostRing& ring = job_.ring;
    const Seconds since = load_word(&memory_.registry(0).calls.silent_since);
    const bool is_alone = ring.hosts > 2 && previous_answered_ < since;
    const bool holds_back = is_alone || (ring.hosts == 2 && !ring.is_first) || !job_.is_running();
    if (silence <= timeout_ + (holds_back ? tuning::lost_host_delay : 0) || since == 0) return;
    if (std::atomic_ref(memory_.registry(0).calls.is_ending).exchange(true)) return;

    std::set<std::string> rails;
    for (const int pe : next_.pes)
        for (const Link* link : worker.peers().target(pe)->links) rails.insert(job_.nic_of(*link));
    const std::time_t then = std::time(nullptr) - static_cast<std::time_t>(time - since);
    std::tm parts{};
    job_.check_host();
    peers_are_silent = true;
    fail(ring.next.name, ", with ", pes_text(ring.next.pes), ", has not answered since ",
         concat(std::put_time(localtime_r(&then, &parts), "%F %T")), ", for ", static_cast<long>(time - since), " s",
         rails.empty() ? "" : ", over rail " + joined({rails.begin(), rails.end()}), ". ",
         is_alone ? concat("Nor does ", ring.previous.name, ", so check the NICs of ", job_.info.host, " first.")
                  : "Check that host, its NICs, and whether its PEs are stopped.",
         " SHMEM_OFI_TIMEOUT sets the limit, and 0 lifts it.");
}

}  // namespace railshmem

#include "made_up_job.hpp"

#include <numeric>

namespace railshmem {

MadeUpJob::MadeUpJob(JobShape shape)
    : fabric(shape.habits),
      nodes_{MadeUpNode(1, shape.pes), MadeUpNode(shape.pes - 1, shape.pes)},
      cables_{std::vector<simulator::Cable>(shape.rails), std::vector<simulator::Cable>(shape.rails)},
      pes(shape.pes) {
    const auto sets_policy = [](std::string_view variable) { return variable.starts_with("SHMEM_OFI_TX_POLICY="); };
    if (std::none_of(shape.variables.begin(), shape.variables.end(), sets_policy))
        shape.variables.push_back("SHMEM_OFI_TX_POLICY=round-robin");
    shape.variables.push_back(nullptr);
    settings = Settings::read(shape.variables.data());

    std::vector<int> others(shape.pes - 1);
    std::iota(others.begin(), others.end(), 1);
    for (int number = 0; number < shape.pes; ++number) {
        Pe& pe = pes[number];
        scheduler.process = &pe;
        const std::size_t host = number > 0;
        PeerInfo info{concat("host", host), shape.provider, 1000U + number, 0, false, {}};
        const Extent heap{reinterpret_cast<std::byte*>(&word(number)), MadeUpNode::heap_size};
        Setup setup{settings, provider_row(shape.provider), {}, {heap, Extent{}, Extent{}}, 0, 0, 1, shape.capacities};
        for (simulator::Cable& cable : cables_[host]) {
            setup.nics.push_back(&pe.nics.emplace_back(simulator::Nic{{}, &pe, &cable}));
            info.rails.push_back({concat("rail", info.rails.size()), {}, {}});
        }
        Job job{number, shape.pes, *this, std::move(info)};
        static MadeUpJob* latest = nullptr;
        latest = this;
        job.tell = number == 0 ? +[](const std::string& line) { latest->told.push_back(line); }
                               : +[](const std::string& /*line*/) {};
        pe.network = std::make_unique<Network>(std::move(job), std::move(setup));

        Nodes nodes(shape.pes);
        nodes.add(others);
        NodeMemory memory = nodes_[host].memory;
        memory.my_index = std::max(number - 1, 0);
        pe.network->start(std::move(nodes), std::move(memory));
        pe.network->end_probes(0);
        pe.streams = pe.network->open_streams(Purpose::shared);
    }
}

Worker& MadeUpJob::worker(int pe) {
    scheduler.process = &pes[pe];
    return pes[pe].network->workers().main_worker();
}

Link& MadeUpJob::link(int from, int to, std::uint8_t rail) {
    Peers& peers = worker(from).peers();
    return peers.link(to, 0, {rail, rail}, peers.target(to)->token);
}

Ticket MadeUpJob::issued(issue::Result result) {
    ck_assert_msg(result.has_value(), "a call found no room");
    worker().issued();
    return result.value_or(Ticket{});
}

Request& MadeUpJob::put(int pe, std::size_t offset, const void* source, std::size_t size) {
    issued(issue::put(streams(), pe, heap_at(offset), source, size, Wait::no));
    const Stream* direct = streams().to(pe);
    return *(direct && !direct->is_idle() ? direct : streams().nodes[1].relay)->unfinished().last();
}

Ticket MadeUpJob::get(int pe, std::size_t offset, void* destination, std::size_t size) {
    return issued(issue::get(streams(), pe, destination, heap_at(offset), size, Wait::no));
}

void MadeUpJob::add(int pe, std::size_t offset, std::uint64_t* result) {
    issued(issue::atomic(streams(), pe, heap_at(offset), {AtomicOp::add, 8, 1}, result, issue::Waiter::nobody));
}

void MadeUpJob::quiet() {
    worker().prepare_quiet(streams());
    run_until([&] { return streams().busy.empty(); });
}

// The steps grow, so that a minute takes few of them.
Seconds MadeUpJob::run_until(const std::function<bool()>& is_done) {
    const Seconds start = now();
    while (!is_done()) {
        ck_assert_msg(now() - start < 60, "the condition was never met");
        scheduler.run_until([] { return false; }, std::min(1e-5 + (now() - start) / 100, tuning::tick));
        for (int pe = 0; pe < std::ssize(pes); ++pe)
            while (pes[pe].polls && worker(pe).poll()) continue;
    }
    return now() - start;
}

void MadeUpJob::run(Seconds length) {
    run_until([end = now() + length] { return now() >= end; });
}

void MadeUpJob::connect() {
    for (int pe = 1; pe < std::ssize(pes); ++pe)
        for (std::uint8_t rail = 0; rail < static_cast<std::uint8_t>(cables_[0].size()); ++rail) {
            worker().probe(pe, {rail, rail});
            run_until([&] { return link(0, pe, rail).is_open() && link(pe, 0, rail).is_open(); });
        }
    worker().end_probes();
}

std::vector<MadeUpJob::Heard> MadeUpJob::intercept(int pe) {
    struct Handler {
        void completed(void* context) { rails.give_back(*static_cast<Request*>(context)); }
        static void failed(const Rail::Failure& /*failure*/) { ck_abort(); }
        void received(std::size_t /*rail*/, const MessageHeader& header, std::span<const std::byte> payload) {
            heard.push_back({header, {payload.begin(), payload.end()}});
        }

        Rails& rails;
        std::vector<Heard> heard{};
    };
    scheduler.run_until([] { return false; }, 1e-3);
    Handler handler{worker(pe).rails()};
    // A poll may take in nothing though more has come.
    for (int round = 0; round < 100; ++round) handler.rails.poll(now(), handler);
    return handler.heard;
}

void MadeUpJob::block(std::size_t rail, std::size_t least_size) {
    fabric.blocks = [&cable = cables_[0][rail], least_size](const simulator::Crossing& crossing) {
        return crossing.touches(cable) && crossing.size >= least_size;
    };
}

}  // namespace railshmem

int main() { return run_suite(); }

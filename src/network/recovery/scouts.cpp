#include "network/recovery/scouts.hpp"

namespace railshmem {

bool Scouts::send(Link& link, const Way& way, Seconds time) {
    const auto is_on_way = [&](const Scout& other) { return other.link->way == &way; };
    if (scouts_.size() >= 4 || std::any_of(scouts_.begin(), scouts_.end(), is_on_way)) return false;
    Scout& scout = scouts_.emplace_back();
    scout.link = &link;
    scout.deadline = time + silence_;
    MessageHeader& header = scout.message.header;
    header.token = link.peer->token;
    header.kind = MessageKind::padding;
    try {
        scout.rail = std::make_unique<Rail>(*setup_.nics[link.rails.local], setup_.provider, 4);
        Rail& rail = *scout.rail;
        rail.register_local(std::as_writable_bytes(std::span(&scout.message, 1)));
        scout.address = rail.insert(job_.directory.card(link.peer->pe).rails[link.rails.remote].endpoint);
    } catch (const Error&) {
        // A NIC that is gone cannot even be opened.
        scout.step = Scout::Step::ended;
    }
    return true;
}

void Scouts::post(Scout& scout) const {
    using Step = Scout::Step;
    Rail& rail = *scout.rail;
    LocalBytes bytes{&scout.message, size_, rail.descriptor_of(&scout.message, size_)};
    long status = Rail::busy;
    if (scout.step == Step::sending) {
        status = rail.deliver(bytes, scout.address, scout.context);
    } else if (scout.step == Step::reading) {
        RemoteBytes source = scout.link->remote({});
        source.peer = scout.address;
        bytes.size = std::clamp<std::size_t>(setup_.segments[heap_segment].size, 1, size_);
        status = rail.read(bytes, source, scout.context);
    }
    if (status == Rail::busy) return;
    if (status == 0) scout.finding = Finding::small_only;
    scout.step = status != 0 ? Step::ended : scout.step == Step::sending ? Step::sent : Step::read;
}

// A read that is refused has been answered too: the peer has new keys, or a smaller heap.
void Scouts::poll(Scout& scout) {
    using Step = Scout::Step;
    Completion completion{};
    const long count = scout.rail->poll({&completion, 1});
    if (count == 0) return;
    if (scout.step == Step::read) scout.finding = Finding::passed;
    scout.step = count > 0 && scout.step == Step::sent ? Step::reading : Step::ended;
}

std::optional<Scouts::Report> Scouts::advance(Seconds time) {
    for (auto scout = scouts_.begin(); scout != scouts_.end(); ++scout) {
        if (scout->step != Scout::Step::ended) poll(*scout);
        if (scout->step != Scout::Step::ended) post(*scout);
        if (scout->step != Scout::Step::ended && time < scout->deadline) continue;
        const Report report{scout->link, scout->finding};
        scouts_.erase(scout);
        return report;
    }
    return {};
}

}  // namespace railshmem

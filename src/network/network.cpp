#include "network/network.hpp"

#include <sys/eventfd.h>

#include <algorithm>

#include "memory/executable.hpp"

namespace railshmem {
namespace {

Card blank_card(const Selection& selection) {
    return {host_name(), selection.nics.front().provider, secret_number(), Executable::instance().identity, false, {}};
}

// All atomics of a job take one form, since a NIC's and a CPU's need not exclude each other.
bool uses_native_atomics(Batching batching, const Provider& provider, const Rails& rails) {
    const bool wanted =
        batching == Batching::off || (batching == Batching::automatic && provider.atomic_actor == AtomicActor::nic);
    return wanted &&
           std::all_of(rails.begin(), rails.end(), [](const auto& open) { return open->rail.has_all_atomics(); });
}

std::size_t max_transfer(const Selection& selection) {
    std::size_t limit = SIZE_MAX;
    for (const Nic& nic : selection.nics) limit = std::min(limit, nic.info->ep_attr->max_msg_size);
    return limit;
}

}  // namespace

Network::Network(const Settings& settings, const Selection& selection, const std::vector<NicRole>& roles, Place place,
                 const Segments& segments, const Directory& directory)
    : provider_(*selection.provider),
      segments_(segments),
      place_(place),
      batching_(settings.batching),
      batches_by_default_(batching_ == Batching::on || (batching_ == Batching::automatic && !provider_.offloads_rma)),
      stripe_size_(settings.stripe_size),
      max_transfer_(max_transfer(selection)),
      payload_limit_((std::min({provider_.message_size, MessageBuffer::size, max_transfer_}) - sizeof(MessageHeader)) /
                     8 * 8),
      timeout_(settings.timeout_seconds),
      card_(blank_card(selection)),
      rails_(open_rails(selection, roles, settings.queue_depth, segments, card_)),
      one_actor_(uses_native_atomics(batching_, provider_, rails_) && provider_.atomic_actor != AtomicActor::cpu),
      peers_(
          place.pe, place.pes, card_, directory,
          [this](std::size_t rail, const std::string& endpoint) { return rails_[rail]->rail.insert(endpoint); },
          one_actor_),
      balancer_(settings.policy, rails_.size(), std::max<std::size_t>(2 << 20, 2 * stripe_size_),
                static_cast<unsigned>(place.local_rank), secret_number()),
      alarm_(eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK)) {
    if (alarm_.get() < 0) throw Error("cannot create an event descriptor: ", system_error_text());
    card_.native_atomics = uses_native_atomics(batching_, provider_, rails_);
    answers_.reserve(transit_buffers_.size());
    receipts_.reserve(1024);
    for (const auto& open : rails_) {
        for (const auto memory : {operations_.bytes(), buffers_.bytes(), transit_buffers_.bytes()})
            open->rail.register_local(memory);
        post_inboxes(*open);
    }
}

Channel* Network::open_channel(bool carries_notes) {
    const Lock lock(lock_);
    return &channels_.emplace_back(place_.pes, carries_notes);
}

void Network::close_channel(Channel* channel) {
    Lock lock(lock_);
    await_channel(lock, *channel, -1);
    channels_.remove_if([&](const Channel& other) { return &other == channel; });
}

void Network::send_probe(int pe, RailPair rails) {
    const Lock lock(lock_);
    answers_.push_back({pe, rails, MessageKind::probe});
}

void Network::end_probes(RailSet bad) {
    const Lock lock(lock_);
    probing_ = false;
    for (std::size_t rail = 0; rail < rails_.size(); ++rail) rails_[rail]->retired = bad >> rail & 1;
    for (const Answer& unsent : answers_)
        if (unsent.kind != MessageKind::reply && unsent.buffer) transit_buffers_.give_back(unsent.buffer);
    std::erase_if(answers_, [](const Answer& unsent) { return unsent.kind != MessageKind::reply; });
}

void Network::connect_to_all() {
    if (!provider_.needs_initiator_address) return;
    const Lock lock(lock_);
    for (int pe = 0; pe < place_.pes; ++pe) peers_.link_all_rails(pe);
}

std::vector<Network::RailTotals> Network::totals() {
    const Lock lock(lock_);
    std::vector<RailTotals> totals;
    for (const auto& open : rails_)
        totals.push_back({open->traffic, open->rail.completed_puts(), open->rail.completed_gets(), open->retired});
    note_activity();  // Reading a counter makes progress, and may leave completions that no descriptor shows.
    return totals;
}

Channel::Counts Network::counts(const Channel& channel) {
    const Lock lock(lock_);
    return channel.counts;
}

std::uint64_t Network::applied_batches() {
    const Lock lock(lock_);
    return applied_batches_;
}

}  // namespace railshmem

#include "network/link/rails.hpp"

#include <algorithm>

namespace railshmem {

Rails::Rails(const Job& job, const Setup& setup, bool listens) : job_(job), offloads_rma_(setup.provider.offloads_rma) {
    const Rail::Options options{setup.settings.queue_depth, listens, setup.settings.failover_seconds > 0,
                                setup.settings.ports};
    std::size_t posts = 0;
    for (const Nic* nic : setup.nics) {
        in_use_ |= bit(size());
        const Rail& rail = queues_.emplace_back(std::make_unique<RailQueue>(*nic, setup.provider, options))->rail;
        if (size() == 1) limits_ = rail.limits();
        limits_.transfer = std::min(limits_.transfer, rail.limits().transfer);
        limits_.message = std::min({limits_.message, rail.limits().message, sizeof Buffer::message});
        limits_.inject = std::min(limits_.inject, rail.limits().inject);
        limits_.counted_write = std::min(limits_.counted_write, rail.limits().counted_write);
        posts += rail.limits().posts + 1;
        if (rail.wakeup_descriptor() >= 0) descriptors_.push_back({rail.wakeup_descriptor(), POLLIN, 0});
    }
    if (descriptors_.size() < size()) descriptors_.clear();
    sweeps_ = descriptors_tell_all() && size() > 2;
    entries_ = std::make_unique<Pool<Request>>(posts);
    register_local(entries_->bytes());
    if (!limits_.can_cut) return;
    padding_.resize(limits_.message);
    register_local(padding_);
}

void Rails::register_local(std::span<std::byte> memory, const Residence& residence) {
    for (const auto& queue : queues_) queue->rail.register_local(memory, residence);
}

void Rails::retire(RailSet rails) {
    in_use_ &= ~rails;
    for (std::size_t rail = 0; rail < descriptors_.size(); ++rail)
        if (rails & bit(rail)) descriptors_[rail].fd = -1;
}

Request* Rails::take_entry(Link& link, Form form, bool may_take_spare) {
    RailQueue& queue = of(link);
    if (queue.free == 0 && (queue.spare || !may_take_spare)) return link.was_wanted = true, nullptr;
    ++link.messages;
    Request* entry = entries_->take();
    queue.free == 0 ? void(queue.spare = entry) : void(--queue.free);
    entry->kind.form = form;
    entry->link = &link;
    return entry;
}

void Rails::give_back(Request& entry) {
    Link& link = *std::exchange(entry.link, nullptr);
    RailQueue& queue = of(link);
    queue.spare == &entry ? void(queue.spare = nullptr) : void(++queue.free);
    --link.messages;
    if (entry.rare.buffer) std::exchange(entry.rare.buffer, nullptr)->release();
    entries_->give_back(&entry);
}

// A link that is silent because its share of the queue is full must still be able to carry a probe. Stuck work may
// fill the whole queue, and come back to it after each cut, so the links that hold none of it have a spare entry.
[[gnu::noinline]] bool Rails::post(Link& link, void* message, std::size_t size, Buffer* buffer) {
    const MessageKind kind = static_cast<const MessageHeader*>(message)->kind;
    const bool keeps_to_share = kind == MessageKind::batch || kind == MessageKind::reply || link.messages > 0;
    if (keeps_to_share && !of(link).has_room_for(link)) return link.was_wanted = true, false;
    Request* entry = take_entry(link, Form::message, kind >= MessageKind::probe && link.messages + link.transfers == 0);
    if (!entry) return false;
    if (size <= sizeof(ShortMessage))
        message = std::memcpy(&entry->message, message, size);
    else if (buffer)
        ++(entry->rare.buffer = buffer)->users;
    if (posted(link, of(link).rail.send(link.connection, message, size, entry->context))) return true;
    give_back(*entry);
    return false;
}

[[gnu::noinline]] void Rails::refused(Link& link, long status) {
    link.was_wanted = true;
    if (status != Rail::busy && (job_.failover == 0 || !Rail::is_network_error(status)))
        job_.fail_on(link, Rail::error_text(status));
}

[[gnu::noinline]] void Rails::keep(Link& link, const MessageHeader& header, std::size_t size, Buffer* buffer) {
    if (link.state == Link::State::closed || link.state == Link::State::closing) return;
    // Of these, only the latest matters.
    if (header.kind != MessageKind::reply && header.kind != MessageKind::refusal)
        std::erase_if(
            unsent_, [&](const Unsent& kept) { return kept.link == &link && kept.message.header.kind == header.kind; });
    Unsent& kept = unsent_.emplace_back(Unsent{&link, size, buffer, {}});
    if (buffer)
        ++buffer->users;
    else
        std::memcpy(&kept.message, &header, sizeof header + size);
}

void Rails::send_kept(std::size_t most) {
    for (most = std::min(most, unsent_.size()); most > 0; --most, unsent_.pop_front()) {
        Unsent& kept = unsent_.front();
        MessageHeader& header = kept.buffer ? kept.buffer->message.header : kept.message.header;
        if (!kept.link->is_open() || !send(*kept.link, header, kept.size, kept.buffer))
            unsent_.push_back(kept);
        else if (kept.buffer)
            kept.buffer->release();
    }
}

void Rails::forget(const Link& link) {
    std::erase_if(unsent_, [&](const Unsent& kept) {
        if (kept.link == &link && kept.buffer) kept.buffer->release();
        return kept.link == &link;
    });
    if (limits_.can_cut && link.messages > 0)
        for (Request& entry : entries_->touched())
            if (entry.link == &link) give_back(entry);
}

RailSet Rails::readable() const {
    if (descriptors_.empty()) return in_use_;
    std::array<pollfd, max_rails> copy;
    std::copy(descriptors_.begin(), descriptors_.end(), copy.begin());
    RailSet rails = 0;
    if (sleep_on({copy.data(), descriptors_.size()}, 0))
        for (std::size_t rail = 0; rail < descriptors_.size(); ++rail)
            if (copy[rail].revents != 0) rails |= bit(rail);
    return rails;
}

void Rails::sweep(Seconds time) {
    if (time - swept_ > tuning::sweep_period || time - surprised_ < tuning::alert_period) {
        const RailSet rails = readable();
        swept_ = time;
        if (rails & ~recent_) surprised_ = time;
        due_ |= rails;
    } else {
        due_ |= recent_;
    }
    due_ &= in_use_;
}

bool Rails::may_sleep() {
    for (std::size_t rail = 0; rail < descriptors_.size(); ++rail)
        if ((in_use_ & bit(rail)) && !queues_[rail]->rail.may_sleep()) return false;
    return true;
}

}  // namespace railshmem

#include "network/native/transfers.hpp"

#include "base/sanitizer.hpp"
#include "network/native/striping.hpp"

namespace railshmem {
namespace {

using State = Request::State;

std::size_t posts_of(Rails& rails) {
    std::size_t posts = 0;
    for (std::size_t rail = 0; rail < rails.size(); ++rail) posts += rails[rail].rail.limits().posts;
    return posts;
}

// A word may be a flag, which the target resets once it has seen it. It must not land a second time.
Run::Sizes put_sizes(const Provider& provider, const Rail::Limits& limits) {
    const std::size_t least = provider.may_repeat_writes ? sizeof(std::uint64_t) + 1 : 1;
    const std::size_t most = limits.counted_write > 0 ? std::min(limits.counted_write, Run::largest) : Run::largest;
    return {least, std::max(most, least) - least};
}

// Returns the address of the place.
std::uint64_t describe(RemoteRegion& region, Link& link, Location place, Rail& rail, void* descriptor) {
    const Regions& regions = link.peer->regions;
    const RemoteKey& key = link.keys[regions.index(place)];
    rail.describe(region, link.connection, key.key, descriptor);
    return key.base + regions.offset(place);
}

long read_byte(Request& into, Link& link, Location place, Rail& rail) {
    RemoteRegion region;
    const std::uint64_t address = describe(region, link, place, rail, rail.descriptor_of(into.bytes.data(), 1));
    return Rail::read(region, into.bytes.data(), address, 1, into.context);
}

}  // namespace

// Stripes that wait for a flush or for a failover hold no entry of a queue, so there are more of them than entries.
NativeTransfers::NativeTransfers(const Setup& setup, Rails& rails)
    : stripe_size_(std::min(setup.settings.stripe_size, rails.limits().transfer)),
      max_transfer_(rails.limits().transfer),
      needs_flushes_(setup.provider.proof == Proof::read),
      keeps_order_(rails.limits().can_cut && !needs_flushes_),
      put_sizes_(put_sizes(setup.provider, rails.limits())),
      runs_(setup.capacities.runs),
      stripes_(2 * posts_of(rails)),
      bounces_(rails.limits().needs_local_registration ? setup.capacities.bounces : 1) {
    rails.register_local(stripes_.bytes());
    rails.register_local(runs_.bytes());
    for (std::size_t rail = 0; rail < rails.size(); ++rail)
        run_descriptors_.push_back(rails[rail].rail.descriptor_of(runs_.bytes().data(), 1));
    if (rails.limits().needs_local_registration) rails.register_local(bounces_.bytes());
}

Load NativeTransfers::next_load(const Request& transfer) const {
    return {transfer.rare.is_repeat ? transfer.size : next_stripe(transfer.size, stripe_size_),
            transfer.kind.direction};
}

// A window would need someone to poll, so an unattended transfer is a few large stripes, which all leave at once.
std::size_t NativeTransfers::next_size(const Request& transfer, Link& link, std::size_t most) const {
    const std::size_t links = link.peer->usable_count;
    if (transfer.rare.is_unattended)
        return next_stripe(most, unattended_limit(stripe_size_, links, transfer.ahead, max_transfer_));
    const std::size_t usual = usual_stripe(stripe_size_, links, transfer.kind.direction == inward);
    return next_stripe(most, stripe_limit(usual, link.flow(transfer.kind.direction).window.size(), max_transfer_));
}

// A software provider answers each completion with a message. Adjoining puts cannot be merged to save those, since a
// write that a cut leaves half done is sent again whole. So one completion serves up to half a window of them.
bool NativeTransfers::may_be_silent(const Request& write, Link& link) const {
    const Request* next = write.in_queue.next;
    const auto is_plain = [](const Request& one) {
        return one.kind.form == Form::write && !one.rare.is_bound && !one.rare.signal;
    };
    if (!keeps_order_ || link.peer->usable_count != 1 || !next || !is_plain(write) || !is_plain(*next) ||
        next->phase != write.phase || write.load().is_small())
        return false;
    const Window& window = link.flow(outward).window;
    return (link.writes - link.flushed + 2) * write.size <= window.size() / 2 && next->size <= write.size &&
           window.has_room(2 * write.size);
}

void NativeTransfers::await_follower(Request& silent) {
    has_needed_flushes_ = true;
    unproven_[silent.link].append(&silent);
}

NativeTransfers::Posted NativeTransfers::start(Request& transfer, Link& link, unsigned& account, Seconds time,
                                               Rails& rails) {
    RailQueue& queue = rails.of(link);
    const Direction direction = transfer.kind.direction;
    if (!queue.has_room_for(link)) return link.was_wanted = true, Posted{Start::refused};
    if (direction == outward && holds_back_writes(link)) return {Start::refused};

    const bool registers = rails.limits().needs_local_registration;
    const bool is_fixed = (transfer.rare.is_repeat && !transfer.rare.run) || transfer.kind.is_inline;
    std::size_t size = is_fixed ? transfer.size : Regions::in_grain(transfer.remote.bits, transfer.size);
    if (!is_fixed && !Load{size}.is_small() && registers)
        size = Regions::in_grain(reinterpret_cast<std::uintptr_t>(transfer.local), size);
    // The program may free a buffer of its own and reuse its address at any time, so that is copied and not registered.
    const bool is_bounced = registers && !transfer.kind.is_inline && !transfer.rare.is_read_back &&
                            !queue.rail.descriptor_of(transfer.local, size);
    if (!is_fixed) {
        const std::size_t most = size;
        size = next_stripe(most, is_bounced ? std::min(stripe_size_, sizeof Buffer::message.payload) : stripe_size_);
        if (!Load{size}.is_small() && !is_bounced) size = next_size(transfer, link, most);
    }
    const Load load{size, direction};
    if (!load.is_small() && (!transfer.rare.is_unattended || is_bounced) && !link.flow(direction).window.has_room(size))
        return {Start::blocked};
    const bool is_whole =
        is_fixed || (size == transfer.size && transfer.rare.stripes == 0 && !is_bounced && !transfer.rare.run);
    if ((!is_whole && !stripes_.has_share(account)) || (is_bounced && !bounces_.has_share(link.transfers)))
        return {Start::refused};

    Request& request = is_whole ? transfer : *stripes_.take();
    if (!is_whole) {
        ++account;
        request.kind = {transfer.kind.form, State::queued, false, direction, 0};
        request.ticket = transfer.ticket;
        request.phase = transfer.phase;
        request.stream = transfer.stream;
        request.local = transfer.local;
        request.remote = transfer.remote;
        request.size = size;
        request.near = transfer.near;
        request.rare.whole = &transfer;
        request.rare.is_bound = transfer.rare.is_bound;
        request.rare.writes_device = transfer.rare.writes_device;
    }
    if (is_bounced) {
        request.rare.is_bounced = true;
        request.rare.buffer = Buffer::take(bounces_, bounces_taken_);
        if (direction == outward) std::memcpy(request.rare.buffer->message.payload.data(), request.local, size);
    }
    // It keeps its entry of the queue, so there must be others for what is to prove it.
    request.rare.is_silent = is_whole && queue.free > queue.reserved_from(link) + 2 && may_be_silent(request, link);
    if (!rails.posted(link, post(request, link, rails))) {
        if (std::exchange(request.rare.is_bounced, false)) std::exchange(request.rare.buffer, nullptr)->release();
        if (!is_whole) give_back(request, account);
        return {Start::refused};
    }

    --queue.free;
    ++link.transfers;
    request.link = &link;
    if (request.kind.form == Form::write && !request.rare.is_read_back) {
        request.number = ++link.writes;
        if (request.rare.is_silent || (needs_flushes_ && !request.rare.writes_device)) link.unproven = link.writes;
        if (proves_earlier(request)) link.flushed = link.writes;
    }
    queue.writes += direction == outward && !request.rare.is_read_back;
    if (!request.kind.is_inline) {
        ++queue.traffic.operations;
        queue.traffic.bytes[direction] += size;
    }
    request.rare.time = time == 0 && !load.is_small() ? now() : time;
    if (request.rare.time != 0) link.sent(load, request.rare.time);
    if (!load.is_small()) request.ahead = link.flow(direction).window.sent(size);
    if (!is_whole) {
        request.kind.state = State::sent;
        ++transfer.rare.stripes;
        transfer.local += size;
        transfer.remote = transfer.remote + size;
        transfer.size -= size;
        if (transfer.size == 0 && transfer.rare.run) transfer.rare.run->take_next(transfer);
    }
    return {Start::started, &request};
}

long NativeTransfers::post(Request& request, Link& link, Rails& rails) {
    const ForeignLeaks leaks;
    Rail& rail = rails.of(link).rail;
    if (request.rare.is_read_back) return read_byte(request, link, request.remote + (request.size - 1), rail);
    std::byte* data = request.kind.is_inline    ? request.bytes.data()
                      : request.rare.is_bounced ? request.rare.buffer->message.payload.data()
                                                : request.local;
    RemoteRegion region;
    const std::uint64_t address = describe(region, link, request.remote, rail, rail.descriptor_of(data, request.size));
    if (request.rare.is_silent) rail.omit_completions(region);
    switch (request.kind.form) {
        case Form::write: return Rail::write(region, data, request.size, address, request.context);
        case Form::read: return Rail::read(region, data, address, request.size, request.context);
        default:
            if (request.size == 0) return Rail::write(region, data, 0, address, request.context);  // see flush_fetches
            return Rail::atomic(region, request.op, static_cast<std::uint8_t>(request.size),
                                request.kind.direction == inward, address, request.words, request.context);
    }
}

void NativeTransfers::retry_reads(Rails& rails) {
    std::erase_if(unflushed_, [&](Link* link) { return post_flush(*link, rails); });
    std::erase_if(unread_, [&](Request* request) {
        return request->link->is_open() && rails.posted(*request->link, post(*request, *request->link, rails));
    });
}

NativeTransfers::Progress NativeTransfers::completed(Request& request, Rails& rails) {
    Link& link = *request.link;
    RailQueue& queue = rails.of(link);
    link.answered();
    // A completion says nothing of a GPU's memory, which lies on another branch of the bus. A read of it does.
    if (request.rare.writes_device && !std::exchange(request.rare.is_read_back, true)) [[unlikely]] {
        unread_.push_back(&request);
        retry_reads(rails);
        return Progress::none;
    }
    ++queue.free;
    const Load load = request.load();
    ++queue.traffic.completed[load.direction];
    if (request.kind.is_inline) {
        ++queue.traffic.operations;
        queue.traffic.bytes[load.direction] += load.size;
        if (load.direction == inward)
            copy_bytes(
                request.local,
                request.kind.form == Form::read ? static_cast<void*>(request.bytes.data()) : &request.words.result,
                load.size);
    } else if (std::exchange(request.rare.is_bounced, false)) {
        if (load.direction == inward)
            std::memcpy(request.local, request.rare.buffer->message.payload.data(), load.size);
        std::exchange(request.rare.buffer, nullptr)->release();
    }
    if (const Seconds sent = std::exchange(request.rare.time, 0); sent != 0) {
        const Seconds time = now();
        link.delivered(load, sent, time);
        if (!load.is_small()) link.flow(load.direction).window.delivered(load.size, request.ahead, time - sent);
    }
    if (needs_flushes_ && request.kind.form == Form::write && !request.rare.is_read_back)
        return await_flush(request, rails);
    return leave_link(request), Progress::delivered;
}

void NativeTransfers::leave_link(Request& request) {
    const Run* run = request.rare.run;
    std::exchange(request.link, nullptr)->transfers -= run ? run->reserved : 1;
    if (run) run->queue->free += run->reserved;
}

void NativeTransfers::failed(Request& request, Rails& rails) {
    Link& link = *request.link;
    const Load load = request.load();
    request.kind.state = State::failed;
    if (request.rare.run) return;
    ++rails.of(link).free;
    std::erase(unread_, &request);
    if (std::exchange(request.rare.is_silent, false)) unproven_[&link].remove(&request);
    if (std::exchange(request.rare.is_bounced, false)) std::exchange(request.rare.buffer, nullptr)->release();
    if (std::exchange(request.rare.time, 0) == 0 || load.is_small()) return;
    link.lost(load);
    link.flow(load.direction).window.lost(load.size);
}

void NativeTransfers::take_back(Request& request) {
    if (request.kind.state == State::acknowledged) unproven_[request.link].remove(&request);
    leave_link(request);
}

void NativeTransfers::give_back(Request& stripe, unsigned& account) {
    --account;
    stripe.rare = {};
    stripes_.give_back(&stripe);
}

[[gnu::noinline]] void NativeTransfers::prepare(Run& run, Run::Kind kind, Link& link, Location place,
                                                Rails& rails) const {
    const Rail::Limits& limits = rails.limits();
    RailQueue& queue = rails.of(link);
    if (run.entries[0].run != &run)
        for (Run::Entry& entry : run.entries) entry.run = &run;
    run.kind = kind;
    run.link = &link;
    run.serial = link.serial;
    run.queue = &queue;
    run.sizes = sizes_of(kind);
    run.first = {place.bits - link.peer->regions.offset(place)};
    run.last_offset = link.peer->regions.span(place) - Run::largest;
    run.to_address = describe(run.region, link, place, queue.rail, run_descriptors_[link.rails.local]) - place.bits;
    run.has_completions = kind != Run::puts || (!limits.can_cut && limits.counted_write == 0);
    if (!run.has_completions) queue.rail.omit_completions(run.region);
    run.writes = limits.counted_write > 0 ? &queue.writes : &link.writes;
}

Run* NativeTransfers::open_run(Run::Kind kind, Link& link, Location place, unsigned length, Rails& rails) {
    RailQueue& queue = rails.of(link);
    // A run keeps its entries until it is proven, so the last one is left for a flush.
    const unsigned left = std::max(queue.reserved_from(link), 1U);
    if (queue.free <= left) return link.was_wanted = true, nullptr;
    Run& run = *runs_.take();
    // The pool hands out the last one again, and between two fences a stream seldom changes its way.
    if (run.link != &link || run.serial != link.serial || run.kind != kind || !run.reaches(place))
        prepare(run, kind, link, place, rails);
    run.reserved = std::min(length, (queue.free - left + 1) / 2);
    run.next = run.entries.data();
    run.end = run.next + run.reserved;
    run.beyond_words = run.completed = run.failed = 0;
    run.awaited = Run::while_open;
    queue.free -= run.reserved;
    link.transfers += run.reserved;
    return &run;
}

[[gnu::noinline]] NativeTransfers::Progress NativeTransfers::close_run(Run& run, Rails& rails) {
    Link& link = *run.link;
    const unsigned count = run.awaited = run.posted();
    const unsigned unused = std::exchange(run.reserved, count) - count;
    run.queue->free += unused;
    link.transfers -= unused;
    if (count == 0) return give_back(run), Progress::none;

    Request& request = *run.request;
    const Direction direction = request.kind.direction;
    const std::size_t bytes = run.beyond_words + sizeof(std::uint64_t) * count;
    request.kind.calls = count;
    run.queue->traffic.operations += count;
    run.queue->traffic.bytes[direction] += bytes;
    link.deal(direction, bytes, count);
    rails.posted(link, 0);
    if (run.kind == Run::puts) request.number = run.entries[count - 1].number;
    if (run.kind == Run::puts && (needs_flushes_ || rails.limits().can_cut))
        link.unproven = std::max(link.unproven, request.number);
    if (run.has_completions) return run.completed == count ? end_run(run, rails) : Progress::none;
    if (rails.limits().can_cut) {
        run.queue->traffic.completed[outward] += count;
        has_needed_flushes_ = true;
        return await_flush(request, rails);
    }
    uncounted_.append(&request);
    uncounted_rails_ |= RailSet{1} << link.rails.local;
    return Progress::none;
}

NativeTransfers::Progress NativeTransfers::end_run(Run& run, Rails& rails) {
    Request& request = *run.request;
    run.link->answered();
    run.queue->traffic.completed[request.kind.direction] += run.completed;
    if (needs_flushes_ && run.kind == Run::puts) return await_flush(request, rails);
    return leave_link(request), Progress::delivered;
}

NativeTransfers::Progress NativeTransfers::await_flush(Request& write, Rails& rails) {
    Link& link = *write.link;
    if (write.number <= link.proven) return leave_link(write), Progress::delivered;
    write.kind.state = State::acknowledged;
    unproven_[&link].append(&write);
    if (write.number >= link.flushed + tuning::writes_per_flush) flush(link, rails);
    return Progress::acknowledged;
}

// A read of no bytes need not reach memory. Returns false if the rail has refused it.
bool NativeTransfers::post_flush(Link& link, Rails& rails) {
    if (link.flushed >= link.unproven || link.transfers == 0 || !link.is_open()) return true;
    Request* flush = rails.take_entry(link, Form::flush);
    if (!flush) return false;
    flush->number = link.writes;
    if (!rails.posted(link, read_byte(*flush, link, {}, rails.of(link).rail))) return rails.give_back(*flush), false;
    link.flushed = link.writes;
    return true;
}

void NativeTransfers::flush(Link& link, Rails& rails) {
    if (!post_flush(link, rails) && std::find(unflushed_.begin(), unflushed_.end(), &link) == unflushed_.end())
        unflushed_.push_back(&link);
}

void NativeTransfers::flush(const Peer& peer, Rails& rails) {
    for (Link* link : peer.links)
        if (link->flushed < link->unproven) flush(*link, rails);
}

// Completions may come in any order.
Request* NativeTransfers::take_proven(Link& link, Rails& rails) {
    Request* request = unproven_[&link].first();
    while (request && request->number > link.proven) request = request->in_queue.next;
    if (!request) return nullptr;
    if (!std::exchange(request->rare.is_silent, false)) return take_back(*request), request;
    unproven_[&link].remove(request);
    completed(*request, rails);
    return request;
}

}  // namespace railshmem

#include "socket.hpp"

#include <algorithm>

#include "station.hpp"

namespace simulator {
namespace {

using railshmem::now;
using Kind = Station::Entry::Kind;

}  // namespace

std::shared_ptr<Socket> Socket::make_pair(Station& near, Station& far) {
    const auto ends = std::make_shared<std::array<Socket, 2>>();
    for (const std::size_t side : {0U, 1U}) {
        Socket& end = (*ends)[side];
        end.self_ = std::shared_ptr<Socket>(ends, &end);
        end.station = side == 0 ? &near : &far;
        end.other = &(*ends)[1 - side];
    }
    ++fabric().connections;
    return ends->front().hold();
}

bool Socket::is_blocked(const Packet& packet) const {
    return fabric().blocks && fabric().blocks({station->cable, other->station->cable, packet.whole_size, opened_});
}

void Socket::send(Packet packet) {
    if (is_broken && packet.kind != Packet::Kind::end) return;
    packet.number = ++sent_;
    sent_bytes_ += packet.size;
    if (held_.empty() && !is_blocked(packet)) return carry(std::move(packet));
    held_.push_back(std::move(packet));
    if (held_.size() == 1) retry(sent_ == 1 ? fabric().habits.first_connect_retry : fabric().habits.first_retry);
}

void Socket::retry(Seconds pause) {
    scheduler().at(now() + pause, [this, self = hold(), pause] {
        for (; !held_.empty() && !is_blocked(held_.front()); held_.pop_front()) carry(std::move(held_.front()));
        if (held_.empty()) return;
        // A kernel gives up on a connection that nobody has open.
        if (is_broken && retries_left_ == 0) return held_.clear(), void(has_told_ = false);
        retries_left_ -= is_broken;
        retry(std::min(2 * pause, fabric().habits.longest_retry));
    });
}

void Socket::carry(Packet packet) {
    const Habits& habits = fabric().habits;
    Cable& from = station->cable;
    Cable& into = other->station->cable;
    const auto bytes = static_cast<double>(packet.size + 64);
    const Seconds start = std::max(now(), from.sending_until);
    from.sending_until = start + bytes / from.rate;
    into.receiving_until = std::max(std::max(into.receiving_until, start + habits.latency) + bytes / into.rate,
                                    from.sending_until + habits.latency);
    Seconds time = into.receiving_until + chance().up_to(chance().one_in(habits.delays_one_in) ? 3e-3 : habits.jitter);
    if (packet.kind != Packet::Kind::datagram) time = last_arrival_ = std::max(time, last_arrival_);
    scheduler().at(time, [self = hold(), carried = std::move(packet)]() mutable {
        if (carried.number <= self->last_to_leave_ || carried.kind == Packet::Kind::end)
            self->other->arrive(std::move(carried));
    });
}

// A NIC drops what comes for a connection that it does not have, where a kernel answers it.
void Socket::arrive(Packet packet) {
    if (is_broken) {
        if (!station->is_connected_nic() && packet.kind != Packet::Kind::end) tell_of_end();
        return;
    }
    const bool is_unasked = station->provider.offloads_rma
                                ? packet.kind != Packet::Kind::for_cpu
                                : fabric().habits.reads_unasked && station->process.stopped_until <= now() &&
                                      station->provider.wakeup != railshmem::Wakeup::events;
    const bool is_first = inbox_.empty();
    inbox_.push_back(std::move(packet));
    if (is_first && !(is_unasked && take_packet())) station->note_input(*this);
    station->process.stir();
}

bool Socket::take_packet() {
    if (inbox_.empty()) return false;
    Packet packet = std::move(inbox_.front());
    inbox_.pop_front();
    if (!packet.arrival(*this)) return inbox_.push_front(std::move(packet)), false;
    taken_ = std::max(taken_, packet.number);
    taken_bytes_ += packet.size;
    return true;
}

// One that comes after the end fails, or is never heard of again.
std::shared_ptr<Post> Socket::post(Post described) {
    auto post = std::make_shared<Post>(std::move(described));
    if (!post->context) return post->hand_to_kernel(), post;
    if (post->is_reported) station->take_context(*post->context);
    posts_.push_back(post);
    if (is_broken) give_back_posts(false);
    return post;
}

void Socket::complete(Post& post) {
    if (std::exchange(post.is_over, true) || !post.context) return;
    if (post.is_reported) station->report({Kind::completion, this, post.context});
    posts_.erase(std::find_if(posts_.begin(), posts_.end(), [&](const auto& one) { return one.get() == &post; }));
}

void Socket::give_back_posts(bool must_report) {
    posts_.remove_if([&](const std::shared_ptr<Post>& post) {
        post->hand_to_kernel();
        post->is_over = true;
        if (!must_report && chance().one_in(3)) return false;
        station->report({post->is_reported ? Kind::failure : Kind::unawaited_failure, this, post->context});
        return true;
    });
}

void Socket::write(std::byte* to, std::span<const std::byte> bytes, bool is_counted) {
    station->observe();
    std::copy(bytes.begin(), bytes.end(), to);
    station->observe();
    if (is_counted) station->report({Kind::numbered_write, this, owner});
}

void Socket::place(std::byte* to, std::span<const std::byte> bytes, bool is_counted) {
    if (station->provider.proof != railshmem::Proof::read) return write(to, bytes, is_counted);
    unplaced_.push_back({to, {bytes.begin(), bytes.end()}, is_counted});
    if (unplaced_.size() == 1) scheduler().at(now() + chance().up_to(5e-4), [self = hold()] { self->place_all(); });
}

void Socket::place_all() {
    for (const auto& [to, bytes, is_counted] : std::exchange(unplaced_, {})) write(to, bytes, is_counted);
}

void Socket::tell_of_end() {
    if (std::exchange(has_told_, true)) return;
    send({Packet::Kind::end, [](Socket& end) {
              // The provider looks at a connection only once it is accepted.
              if (end.awaits_accept) return false;
              end.has_told_ = true;
              return end.break_off(), true;
          }});
}

// Of what it has sent, some may not have reached the kernel yet.
void Socket::break_off() {
    if (std::exchange(is_broken, true)) return;
    inbox_.clear();
    place_all();
    if (chance().one_in(2)) last_to_leave_ = other->taken_ + chance().below(sent_ - other->taken_ + 1);
    give_back_posts(!station->provider.connects);
    station->broke(*this);
}

void Socket::reset() {
    if (is_broken) return;
    inbox_.resize(chance().below(inbox_.size() + 1));
    arrive({Packet::Kind::end, [](Socket& end) {
                end.break_off();
                if (!chance().one_in(3) || !end.station->provider.connects) end.tell_of_end();
                return true;
            }});
}

// It may go on for a moment, which on a NIC is well within the time that the route waits.
void Socket::shut_down() {
    if (std::exchange(is_shut_down, true)) return;
    station->cuts += is_established;
    const auto end = [self = hold()] {
        self->break_off();
        self->tell_of_end();
    };
    if (chance().one_in(2)) return end();
    scheduler().at(now() + chance().up_to(station->provider.offloads_rma ? 5e-3 : 1e-5), end);
}

void Socket::close() {
    break_off();
    tell_of_end();
    if (!station->provider.offloads_rma) give_back_posts(false);
    for (const std::shared_ptr<Post>& post : std::exchange(posts_, {}))
        if (post->is_reported) station->release_context(*post->context);
}

}  // namespace simulator

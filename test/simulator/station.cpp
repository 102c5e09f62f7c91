#include "station.hpp"

#include <algorithm>

namespace simulator {
namespace {

Scheduler& scheduler() { return Scheduler::instance(); }
Fabric& fabric() { return Fabric::instance(); }
Connection::Side opposite(Connection::Side side) {
    return side == Connection::near ? Connection::far : Connection::near;
}

}  // namespace

bool Connection::is_blocked(Side to, const Packet& packet) const {
    return fabric().blocks && fabric().blocks(ends[opposite(to)].station->cable, ends[to].station->cable, packet.size);
}

void Connection::send(Side to, Packet packet) {
    std::list<Packet>& held = ends[to].held;
    if (held.empty() && !is_blocked(to, packet)) return carry(to, std::move(packet));
    held.push_back(std::move(packet));
    if (held.size() == 1) retry(to, 1e-3);
}

void Connection::retry(Side to, Seconds pause) {
    scheduler().at(railshmem::now() + pause, [this, to, pause] {
        std::list<Packet>& held = ends[to].held;
        for (; !held.empty() && !is_blocked(to, held.front()); held.pop_front()) carry(to, std::move(held.front()));
        if (!held.empty()) retry(to, std::min(2 * pause, 0.25));
    });
}

void Connection::carry(Side to, Packet packet) {
    const Habits& habits = fabric().habits;
    Chance& chance = scheduler().chance;
    End& end = ends[to];
    Cable& from = ends[opposite(to)].station->cable;
    Cable& into = end.station->cable;
    const auto bytes = static_cast<double>(packet.size + 64);
    const Seconds start = std::max(railshmem::now(), from.sending_until);
    from.sending_until = start + bytes / from.rate;
    into.receiving_until = std::max(std::max(into.receiving_until, start + habits.latency) + bytes / into.rate,
                                    from.sending_until + habits.latency);
    Seconds time = into.receiving_until + chance.up_to(chance.one_in(habits.delays_one_in) ? 3e-3 : habits.jitter);
    if (end.station->provider.ordered || end.station->provider.proof == railshmem::Proof::read)
        time = end.last_arrival = std::max(time, end.last_arrival);
    scheduler().at(time, [&end, is_offloaded = packet.is_offloaded, arrival = std::move(packet.arrival)] {
        end.station->arrive(is_offloaded || end.station->is_shut,
                            [&end, arrival] { return end.is_closed || arrival(); });
    });
}

void Connection::close(Side side, bool tells) {
    End& end = ends[side];
    if (std::exchange(end.is_closed, true)) return;
    if (side == near) {
        for (const auto& post : std::exchange(posts, {})) {
            post->hand_to_kernel();
            if (post->context) end.station->fail(*post->context);
        }
    }
    if (tells) send(opposite(side), {0, false, [this, side] { return close(opposite(side), false), true; }});
}

Station::Station(const Nic& nic, const railshmem::Provider& row, std::size_t queue_depth)
    : provider(row),
      address(fabric().stations.size()),
      descriptor(static_cast<int>(nic.process->descriptors.size())),
      process(*nic.process),
      cable(*nic.cable),
      depth_(queue_depth) {
    // As with sockets, it shows what comes from outside, and not what already lies in the queue.
    process.descriptors.emplace_back([this] { return !arrivals_.empty(); });
}

// A request that the other end has lost or cannot take is made again, as providers do in silence.
void Station::connect(Connection& connection, bool is_instant) {
    Station& other = *connection.ends[Connection::far].station;
    other.accepted_.push_back(&connection);
    connection.is_ready = is_instant && !other.is_shut;
    if (connection.is_ready) return;
    connection.send(Connection::far, {0, false, [&connection, &other] {
                                          if (other.is_shut) return connection.close(Connection::far, true), true;
                                          connection.send(Connection::near, {0, false, [&connection] {
                                                                                 return connection.is_ready = true;
                                                                             }});
                                          return true;
                                      }});
}

Connection* Station::admit(FabricAddress peer, LocalBytes local, const PostContext* context) {
    const Habits& habits = fabric().habits;
    scheduler().spend(5e-7);
    require(!is_shut, "a rail is used while it is shut");
    require(local.size <= habits.max_transfer, "a transfer of ", local.size, " bytes is too long");
    if (context) check_registered(local);
    Connection*& connection = opened_[peer];
    if (!connection || connection->ends[Connection::near].is_closed) {
        const bool is_instant = !connection && !habits.connects;
        connection = fabric().connections.emplace_back(std::make_unique<Connection>()).get();
        connection->ends[Connection::near].station = this;
        connection->ends[Connection::far].station = fabric().stations.at(peer).get();
        connect(*connection, is_instant);
    }
    if (!connection->is_ready || scheduler().chance.one_in(habits.refuses_one_in)) return nullptr;
    if (context) reserve_entry();
    return connection;
}

void Station::complete(Connection& connection, const std::shared_ptr<Post>& post) {
    if (std::erase(connection.posts, post) > 0 && post->context) complete(*post->context);
}

void Station::check_registered(LocalBytes local) const {
    require(!fabric().habits.needs_local_registration ||
                (local.descriptor && local.descriptor == region_of(local.data, local.size)),
            "a buffer is not registered");
}

void Station::reserve_entry() { require(++posted_ <= depth_, "more is posted than the completion queue holds"); }

void* Station::region_of(const void* data, std::size_t size) const {
    const auto* first = static_cast<const std::byte*>(data);
    for (const std::span<std::byte> region : regions)
        if (first >= region.data() && first + size <= region.data() + region.size()) return region.data();
    return nullptr;
}

void Station::receive(LocalBytes buffer, PostContext& context) {
    check_registered(buffer);
    reserve_entry();
    receives_.emplace_back(buffer, &context);
}

bool Station::take_message(std::span<const std::byte> message) {
    if (receives_.empty()) return false;
    place_all();
    const auto [buffer, context] = receives_.front();
    receives_.pop_front();
    require(message.size() <= buffer.size, "a message is longer than its inbox");
    std::memcpy(buffer.data, message.data(), message.size());
    complete(*context, message.size());
    return true;
}

void Station::place(std::byte* to, std::span<const std::byte> bytes) {
    unplaced_.emplace_back(to, std::vector(bytes.begin(), bytes.end()));
    if (provider.proof != railshmem::Proof::read) return place_all();
    if (unplaced_.size() == 1)
        scheduler().at(railshmem::now() + scheduler().chance.up_to(5e-4), [this] { place_all(); });
}

void Station::place_all() {
    for (; !unplaced_.empty(); unplaced_.pop_front()) {
        observe();
        std::copy(unplaced_.front().second.begin(), unplaced_.front().second.end(), unplaced_.front().first);
        observe();
    }
}

// What is ordered does not pass what waits to be polled.
void Station::arrive(bool is_offloaded, Arrival arrival) {
    if (is_offloaded && (!provider.ordered || arrivals_.empty()))
        arrival();
    else
        arrivals_.push_back(std::move(arrival));
    process.stir();
}

long Station::poll(std::span<railshmem::Completion> out) {
    require(!is_promised_more, "a post that announced more was the last");
    if (std::exchange(had_news_, false)) observe();
    Chance& chance = scheduler().chance;
    for (std::size_t left = arrivals_.empty() ? 0 : 1 + chance.below(8); left > 0 && !arrivals_.empty(); --left) {
        if (!arrivals_.front()()) break;
        arrivals_.pop_front();
    }
    std::size_t count = 0;
    for (; count < std::min(out.size(), completions_.size()) && completions_[count].flags == 0; ++count)
        out[count] = completions_[count];
    if (count == 0) return completions_.empty() ? 0 : -1;
    completions_.erase(completions_.begin(), completions_.begin() + static_cast<long>(count));
    posted_ -= count;
    had_news_ = true;
    scheduler().spend(5e-7);
    return static_cast<long>(count);
}

void* Station::take_failure() {
    void* context = completions_.front().context;
    completions_.erase(completions_.begin());
    --posted_;
    return context;
}

void Station::shut() {
    is_shut = true;
    place_all();
    for (const auto& [peer, connection] : opened_) connection->close(Connection::near, true);
    for (Connection* connection : std::exchange(accepted_, {})) connection->close(Connection::far, true);
    receives_.clear();
    arrivals_.clear();
    completions_.clear();
    posted_ = 0;
}

void Station::observe() const {
    if (fabric().observe) fabric().observe(process);
}

}  // namespace simulator

#include "station.hpp"

#include <algorithm>

namespace simulator {
namespace {

using namespace railshmem;
using EventKind = ConnectionEvent::Kind;

std::size_t usual_receives(Rail::Options options) { return std::min<std::size_t>(options.queue_depth / 2, 16); }

Rail::Limits limits_of(const Provider& provider, Rail::Options options) {
    const Habits& habits = fabric().habits;
    return {.transfer = habits.max_transfer,
            .message = std::min(provider.message_size, habits.max_transfer),
            .inject = provider.connects && !provider.offloads_rma ? 128U : 0U,
            .counted_write = provider.proof == Proof::counter ? 64U : 0U,
            .posts = static_cast<unsigned>(options.queue_depth - usual_receives(options)),
            .needs_local_registration = habits.needs_local_registration,
            .pins_memory = false,
            .can_cut = provider.connects,
            .closes_late = provider.offloads_rma,
            .wakeup = provider.wakeup};
}

}  // namespace

Station::Station(const Nic& nic, const Provider& row, Rail::Options options)
    : provider(row),
      limits(limits_of(row, options)),
      numbers_writes(row.connects && options.expects_cuts),
      address(fabric().stations.size()),
      descriptor(row.wakeup == Wakeup::none ? -1 : static_cast<int>(nic.process->descriptors.size())),
      process(*nic.process),
      cable(*nic.cable),
      listens_(options.listens),
      receives_(is_connected_nic() && listens_ ? fabric().habits.nic_receives : usual_receives(options)) {
    // That of an event queue shows what comes from outside, and not what already lies in the completion queue.
    process.descriptors.emplace_back([this] {
        return !with_input_.empty() || !events_.empty() || (provider.wakeup == Wakeup::queue && has_entries());
    });
}

void Station::adopt(Socket& socket, Connection& connection) {
    require(!connection.endpoint, "a link is connected again before it is closed");
    connection.endpoint = &socket;
    socket.owner = &connection;
    socket.awaits_accept = false;
    sockets.push_back(socket.hold());
}

void Station::announce(Event event) {
    events_.push_back(std::move(event));
    process.stir();
}

long Station::connect(Connection& connection, std::size_t to, const Handshake& handshake) {
    if (!provider.connects) {
        connection.endpoint = this;
        connection.address = to;
        return 0;
    }
    Station& far = *fabric().stations.at(to);
    require(far.listens_, "a rail is called that does not listen");
    if (chance().one_in(fabric().habits.fails_to_connect_one_in)) return -EHOSTUNREACH;
    const std::shared_ptr<Socket> socket = Socket::make_pair(*this, far);
    adopt(*socket, connection);
    socket->send({Packet::Kind::data, [handshake](Socket& end) {
                      end.station->announce({EventKind::request, end.hold(), handshake});
                      return end.awaits_accept = true;
                  }});
    return 0;
}

// Software takes the connection for made once it has answered. A NIC waits until the other end has read that answer.
long Station::accept(Connection& connection, const Handshake& handshake) {
    require(request_ != nullptr, "a connection is accepted that nobody asked for");
    if (chance().one_in(fabric().habits.fails_to_connect_one_in)) return reject(), -EHOSTUNREACH;
    const std::shared_ptr<Socket> socket = std::move(request_);
    adopt(*socket, connection);
    socket->send({Packet::Kind::data, [handshake](Socket& end) {
                      return end.station->announce({EventKind::established, end.hold(), handshake}), true;
                  }});
    if (!provider.offloads_rma) announce({EventKind::established, socket});
    return 0;
}

void Station::reject() {
    require(request_ != nullptr, "a connection is rejected that nobody asked for");
    std::exchange(request_, nullptr)->close();
}

// As with tcp, this makes progress too.
std::optional<ConnectionEvent> Station::next_event() {
    require(provider.connects, "a datagram rail is asked for events");
    require(!request_, "a request is neither accepted nor rejected");
    if (!provider.offloads_rma) take_input();
    if (events_.empty()) return {};
    const auto [kind, socket, handshake] = std::move(events_.front());
    events_.pop_front();
    if (kind == EventKind::request) return request_ = socket, ConnectionEvent{kind, 0, handshake};
    socket->is_established |= kind == EventKind::established;
    if (kind == EventKind::established && provider.offloads_rma && handshake != Handshake{})
        socket->send({Packet::Kind::data,
                      [](Socket& end) { return end.station->announce({EventKind::established, end.hold()}), true; }});
    return ConnectionEvent{kind, socket->owner->id, handshake};
}

// A message that was half received is a failure that concerns nobody.
void Station::broke(Socket& socket) {
    std::erase_if(with_input_, [&](const auto& one) { return one.get() == &socket; });
    if (!provider.connects) std::erase_if(sockets, [&](const auto& one) { return one.get() == &socket; });
    if (!socket.owner) return;
    if (chance().one_in(4)) report({Entry::Kind::unawaited_failure, &socket, nullptr});
    announce({EventKind::broken, socket.hold()});
}

// Some NICs forget what has not been polled of a connection that is closed.
void Station::close(Connection& connection) {
    if (!connection.endpoint) return;
    const std::shared_ptr<Socket> socket = static_cast<Socket*>(std::exchange(connection.endpoint, nullptr))->hold();
    require(socket->is_shut_down, "a connection is closed without a shutdown");
    socket->close();
    std::erase(sockets, socket);
    events_.remove_if([&](const Event& event) { return event.socket == socket; });
    std::erase_if(entries_, [&](const Entry& entry) {
        if (entry.socket != socket.get() || !provider.offloads_rma) return false;
        if (entry.kind == Entry::Kind::message || entry.kind == Entry::Kind::numbered_write)
            ++receives_;
        else if (entry.kind != Entry::Kind::unawaited_failure)
            release_context(*static_cast<PostContext*>(entry.context));
        return true;
    });
}

// After a reset the provider makes a new one in silence.
Socket& Station::socket_toward(std::size_t to) {
    std::shared_ptr<Socket>& socket = hidden_[to];
    if (socket && !socket->is_broken) return *socket;
    const bool is_instant = !socket && !fabric().habits.connects_unseen;
    socket = Socket::make_pair(*this, *fabric().stations.at(to));
    for (const Socket* end : {socket.get(), socket->other}) end->station->sockets.push_back(end->hold());
    socket->is_established = is_instant;
    if (is_instant) return *socket;
    socket->send({Packet::Kind::for_cpu, [](Socket& far) {
                      far.send({Packet::Kind::for_cpu, [](Socket& near) { return near.is_established = true; }});
                      return true;
                  }});
    return *socket;
}

Station::Admission Station::admit(const Connection& connection, std::size_t size) {
    scheduler().spend(5e-7);
    require(connection.endpoint != nullptr, "a link is used that has no connection");
    require(size <= limits.transfer, "a transfer of ", size, " bytes is too long");
    Socket& socket = provider.connects ? *static_cast<Socket*>(connection.endpoint) : socket_toward(connection.address);
    require(!provider.connects || (socket.is_established && !socket.is_shut_down), "a connection is used ",
            socket.is_shut_down ? "after its shutdown" : "before it is established");
    if (!socket.is_established || chance().one_in(fabric().habits.refuses_one_in)) return {nullptr, Rail::busy};
    if (socket.is_broken && chance().one_in(2)) return {nullptr, -ENOTCONN};
    return {&socket, 0};
}

void* Station::region_of(const void* data, std::size_t size) const {
    const auto* first = static_cast<const std::byte*>(data);
    for (const std::span<std::byte> region : regions)
        if (first >= region.data() && first + size <= region.data() + region.size()) return region.data();
    return nullptr;
}

void Station::check_registered(const void* data, std::size_t size, const void* given) const {
    require(!limits.needs_local_registration || (given && given == region_of(data, size)),
            "a buffer is not registered");
}

void Station::observe() const {
    if (fabric().observe) fabric().observe(process);
}

void Station::take_context(PostContext& context) {
    require(++posted_ <= limits.posts + 1, "more is posted than the completion queue holds");
    require(std::exchange(context.front(), &context) != &context, "a context is posted that the provider still has");
}

void Station::release_context(PostContext& context) {
    --posted_;
    require(std::exchange(context.front(), nullptr) == &context, "a context was changed while the provider had it");
}

bool Station::take_receive_buffer() {
    if (receives_ == 0) return false;
    --receives_;
    return true;
}

void Station::report(Entry entry) {
    entries_.push_back(std::move(entry));
    if (!scheduler().running) process.stir();
}

void Station::note_input(Socket& socket) {
    if (std::none_of(with_input_.begin(), with_input_.end(), [&](const auto& one) { return one.get() == &socket; }))
        with_input_.push_back(socket.hold());
}

// So a write may land before the route has seen a message that came ahead of it.
void Station::take_input() {
    for (std::size_t left = with_input_.empty() ? 0 : 1 + chance().below(16); left > 0 && !with_input_.empty();
         --left) {
        const std::shared_ptr<Socket> socket = with_input_[chance().below(with_input_.size())];
        socket->take_packet();
        if (!socket->has_input()) std::erase(with_input_, socket);
    }
}

long Station::poll(std::span<Completion> out) {
    require(!is_promised_more, "a post that announced more was the last");
    if (std::exchange(had_news_, false)) observe();
    for (std::vector<std::byte>& message : polled_messages_) std::fill(message.begin(), message.end(), std::byte{0xee});
    receives_ += polled_messages_.size();
    polled_messages_.clear();
    take_input();
    std::size_t count = 0;
    for (; count < out.size() && has_entries() && entries_.front().kind < Entry::Kind::failure; entries_.pop_front()) {
        Entry& entry = entries_.front();
        Completion& completion = out[count++] = {};
        if (entry.kind == Entry::Kind::completion) {
            release_context(*static_cast<PostContext*>(completion.context = entry.context));
        } else if (entry.kind == Entry::Kind::message) {
            completion = {nullptr, entry.message.data(), entry.message.size()};
            polled_messages_.push_back(std::move(entry.message));
        } else {
            ++static_cast<Connection*>(entry.context)->writes_landed;
            receives_ += provider.offloads_rma;
        }
    }
    if (count == 0) return has_entries() ? -1 : 0;
    had_news_ = true;
    scheduler().spend(5e-7);
    return static_cast<long>(count);
}

Rail::Failure Station::take_failure() {
    void* const context = entries_.front().context;
    if (entries_.front().kind == Entry::Kind::failure) release_context(*static_cast<PostContext*>(context));
    entries_.pop_front();
    return {context, context ? "the connection broke" : "", true};
}

}  // namespace simulator

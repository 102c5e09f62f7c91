// All that fabric/rail.hpp declares, on the made-up network.
#include "station.hpp"

namespace simulator {
namespace {

using namespace railshmem;

struct Description {
    Station* station;
    const Connection* connection;
    const void* endpoint;
    std::uint64_t key;
    void* descriptor;
    bool has_more = false;
    bool has_completions = true;
};

Description& description_of(RemoteRegion& region) { return *std::launder(reinterpret_cast<Description*>(&region)); }

// A read can prove a write only if it stays behind it.
Packet::Kind kind_of_transfer(const Socket& socket) {
    const Provider& provider = socket.station->provider;
    return provider.connects || provider.proof == Proof::read ? Packet::Kind::data : Packet::Kind::datagram;
}

// Calls the action with the offset and size of each part. Only whole words land, and only a connection keeps order.
template <class Action>
void in_parts(const Socket& socket, std::uint64_t address, std::size_t size, const Action& action) {
    const std::size_t part = socket.station->provider.connects ? Fabric::instance().habits.part_size : size + 8;
    for (std::size_t at = 0, end = 0; at < size; at = end) {
        end = std::min(size, (address + at + part) / 8 * 8 - address);
        action(at, end - at);
    }
}

// `local` is null if it needs no registration.
Station::Admission admit(Description& described, const void* local, std::size_t size) {
    Station& station = *described.station;
    require(described.endpoint == described.connection->endpoint, "a description has outlived its connection");
    if (local) station.check_registered(local, size, described.descriptor);
    const Station::Admission admission = station.admit(*described.connection, size);
    station.is_promised_more = admission.socket && described.has_more;
    return admission;
}

std::byte* remote_bytes(const Socket& socket, std::uint64_t key, std::uint64_t address, std::size_t size) {
    const Station& far = *socket.other->station;
    require(key >> 8 == far.address, "an access has the key of another rail");
    const std::span<std::byte> region = far.regions.at(key & 255);
    require(address + size <= region.size(), "an access is out of bounds");
    return region.data() + address;
}

long post_message(Station& station, const Connection& connection, const void* message, std::size_t size,
                  PostContext* context) {
    require(size <= (context ? station.limits.message : station.limits.inject), "a message is too long");
    const auto [socket, status] = station.admit(connection, size);
    if (!socket) return status;
    Fabric& fabric = Fabric::instance();
    ++fabric.messages;
    fabric.message_bytes += size;
    const bool connects = station.provider.connects;
    const bool is_repeated = !connects && Scheduler::instance().chance.one_in(fabric.habits.repeats_one_in);
    const bool is_held = context && !is_repeated &&
                         (station.is_connected_nic() || socket->bytes_under_way() + size > fabric.habits.send_buffer);
    const std::shared_ptr<Post> post = socket->post({context, {static_cast<const std::byte*>(message), size}});
    if (!is_held) {
        post->hand_to_kernel();
        socket->complete(*post);
    }
    const Packet::Kind kind = connects ? Packet::Kind::data : Packet::Kind::datagram;
    const auto arrival = [=](Socket& far) {
        if (!far.station->take_receive_buffer()) return false;
        far.place_all();
        far.station->report({Station::Entry::Kind::message, &far, nullptr, {post->bytes.begin(), post->bytes.end()}});
        if (is_held) far.send({kind, [post](Socket& near) { return near.complete(*post), true; }});
        return true;
    };
    for (int copies = 1 + is_repeated; copies > 0; --copies) socket->send({kind, arrival, size});
    return 0;
}

long post_write(RemoteRegion& region, const void* from, std::size_t size, std::uint64_t to, PostContext& context) {
    Description& described = description_of(region);
    const Rail::Limits& limits = described.station->limits;
    const bool is_injected = !described.has_completions && !limits.can_cut;
    require(!is_injected || size <= limits.counted_write, "a counted write is too long");
    const auto [admitted, status] = admit(described, is_injected ? nullptr : from, size);
    Socket* const socket = admitted;
    if (!socket) return status;
    std::byte* const target = remote_bytes(*socket, described.key, to, size);
    const std::shared_ptr<Post> post = socket->post(
        {is_injected ? nullptr : &context, {static_cast<const std::byte*>(from), size}, described.has_completions});
    const Packet::Kind kind = kind_of_transfer(*socket);
    const auto acknowledge = [post](Socket& near) {
        ++near.station->counted[0];
        return near.complete(*post), true;
    };
    const auto send_part = [&](std::size_t at, std::size_t part) {
        const bool is_last = at + part == size;
        const bool is_counted = is_last && socket->station->numbers_writes;
        const auto arrival = [=](Socket& far) {
            if (is_counted && far.station->is_connected_nic() && !far.station->take_receive_buffer()) return false;
            far.place(target + at, post->bytes.subspan(at, part), is_counted);
            if (is_last) far.send({kind, acknowledge});
            return true;
        };
        socket->send({kind, arrival, part, size});
    };
    size == 0 ? send_part(0, 0) : in_parts(*socket, to, size, send_part);
    return 0;
}

// Sends what a read or an atomic has fetched.
void send_back(Socket& far, const std::shared_ptr<Post>& post, void* to, std::span<const std::byte> fetched) {
    const auto copy = std::make_shared<const std::vector<std::byte>>(fetched.begin(), fetched.end());
    in_parts(far, 0, copy->size(), [&](std::size_t at, std::size_t part) {
        const auto arrival = [=](Socket& near) {
            if (post->is_over) return true;
            std::memcpy(static_cast<std::byte*>(to) + at, copy->data() + at, part);
            if (at + part < copy->size()) return true;
            ++near.station->counted[1];
            return near.complete(*post), true;
        };
        far.send({kind_of_transfer(far), arrival, part, copy->size()});
    });
}

}  // namespace
}  // namespace simulator

namespace railshmem {

using simulator::Fabric;
using simulator::Packet;
using simulator::Socket;
using simulator::Station;

struct Rail::Parts {
    Station& station;
};

Rail::Rail(const Nic& nic, const Provider& provider, Options options) {
    auto station = std::make_unique<Station>(static_cast<const simulator::Nic&>(nic), provider, options);
    limits_ = station->limits;
    parts_ = std::make_unique<Parts>(Parts{*Fabric::instance().stations.emplace_back(std::move(station))});
}

// Workers last as long as the simulation.
Rail::~Rail() = default;

std::string Rail::name() const { return std::to_string(parts_->station.address); }
bool Rail::has_all_atomics() const { return Fabric::instance().habits.has_atomics && !limits_.can_cut; }

RemoteKey Rail::expose(std::span<std::byte> memory, const Residence& /*residence*/) {
    register_local(memory);
    return {parts_->station.address << 8 | (parts_->station.regions.size() - 1), 0};
}

void Rail::register_local(std::span<std::byte> memory, const Residence& /*residence*/) {
    parts_->station.regions.push_back(memory);
}

void* Rail::descriptor_of(const void* data, std::size_t size) const {
    return limits_.needs_local_registration ? parts_->station.region_of(data, size) : nullptr;
}

long Rail::connect(Connection& connection, const std::string& name, const Handshake& handshake, bool /*may_be_dead*/) {
    return parts_->station.connect(connection, std::stoul(name), handshake);
}

long Rail::accept(Connection& connection, const Handshake& handshake) {
    return parts_->station.accept(connection, handshake);
}

void Rail::reject() { parts_->station.reject(); }
std::optional<ConnectionEvent> Rail::next_event() { return parts_->station.next_event(); }
void Rail::close(Connection& connection) { parts_->station.close(connection); }

void Rail::shutdown(Connection& connection) {
    simulator::require(limits_.can_cut, "a datagram rail is cut");
    if (connection.endpoint) static_cast<Socket*>(connection.endpoint)->shut_down();
}

long Rail::inject(const Connection& connection, const void* message, std::size_t size) {
    return simulator::post_message(parts_->station, connection, message, size, nullptr);
}

long Rail::send(const Connection& connection, void* message, std::size_t size, PostContext& context) {
    parts_->station.check_registered(message, size, descriptor_of(message, size));
    return simulator::post_message(parts_->station, connection, message, size, &context);
}

void Rail::describe(RemoteRegion& region, Connection& connection, std::uint64_t key, void* descriptor) {
    simulator::require(connection.endpoint != nullptr, "a link is described that has no connection");
    new (&region) simulator::Description{&parts_->station, &connection, connection.endpoint, key, descriptor};
}

void Rail::omit_completions(RemoteRegion& region) const { simulator::description_of(region).has_completions = false; }
void Rail::announce_more(RemoteRegion& region, bool has_more) { simulator::description_of(region).has_more = has_more; }

long Rail::write(RemoteRegion& region, const void* from, std::size_t size, std::uint64_t to, PostContext& context) {
    return simulator::post_write(region, from, size, to, context);
}

long Rail::write_word(RemoteRegion& region, const void* from, PostContext& context, std::uint64_t to) {
    return write(region, from, sizeof(std::uint64_t), to, context);
}

long Rail::fetch_word(RemoteRegion& region, AtomicWords& words, PostContext& context, std::uint64_t target,
                      AtomicOp op) {
    return atomic(region, op, sizeof words.result, true, target, words, context);
}

long Rail::read(RemoteRegion& region, void* to, std::uint64_t from, std::size_t size, PostContext& context) {
    simulator::Description& described = simulator::description_of(region);
    const auto [socket, status] = simulator::admit(described, to, size);
    if (!socket) return status;
    const std::byte* const source = simulator::remote_bytes(*socket, described.key, from, size);
    socket->send({simulator::kind_of_transfer(*socket), [=, post = socket->post({&context, {}})](Socket& far) {
                      far.place_all();
                      Fabric::instance().read_bytes += size;
                      return simulator::send_back(far, post, to, {source, size}), true;
                  }});
    return 0;
}

long Rail::atomic(RemoteRegion& region, AtomicOp op, std::uint8_t size, bool fetches, std::uint64_t target,
                  AtomicWords& words, PostContext& context) {
    simulator::Description& described = simulator::description_of(region);
    simulator::require(!described.station->limits.can_cut, "a connected rail is asked for an atomic");
    const auto [socket, status] = simulator::admit(described, &words, sizeof words);
    if (!socket) return status;
    std::byte* const word = simulator::remote_bytes(*socket, described.key, target, size);
    const auto post = socket->post({&context, std::as_bytes(std::span(&words, 1))});
    const Packet::Kind kind = simulator::kind_of_transfer(*socket);
    const auto arrival = [=, result = &words.result](Socket& far) {
        AtomicWords sent{};
        std::memcpy(&sent, post->bytes.data(), sizeof sent);
        far.place_all();
        far.station->observe();
        apply_atomic(word, {op, size, sent.operand, sent.expected}, &sent.result);
        far.station->observe();
        if (fetches)
            simulator::send_back(far, post, result, std::as_bytes(std::span(&sent.result, 1)).first(size));
        else
            far.send({kind, [post](Socket& near) { return ++near.station->counted[0], near.complete(*post), true; }});
        return true;
    };
    socket->send({kind, arrival, size});
    return 0;
}

long Rail::poll(std::span<Completion, completions_per_poll> completions) { return parts_->station.poll(completions); }
Rail::Failure Rail::take_failure() { return parts_->station.take_failure(); }
std::string Rail::error_text(long status) { return system_error_text(static_cast<int>(-status)); }
bool Rail::is_network_error(long /*status*/) { return true; }
int Rail::wakeup_descriptor() const { return parts_->station.descriptor; }
bool Rail::may_sleep() { return limits_.wakeup != Wakeup::queue || !parts_->station.has_entries(); }

std::optional<std::array<std::uint64_t, 2>> Rail::counters() {
    return parts_->station.provider.proof == Proof::counter ? std::optional(parts_->station.counted) : std::nullopt;
}

}  // namespace railshmem

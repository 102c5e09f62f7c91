#include "fabric.hpp"

#include "station.hpp"

namespace simulator {
namespace {

Fabric* current_fabric = nullptr;

}  // namespace

Fabric::Fabric(const Habits& chosen) : habits(chosen) { current_fabric = this; }
Fabric::~Fabric() { current_fabric = nullptr; }
Fabric& Fabric::instance() { return *current_fabric; }

void Fabric::reset_connections(const Cable& cable) {
    Chance& chance = Scheduler::instance().chance;
    for (const auto& connection : connections)
        for (const Connection::Side side : {Connection::near, Connection::far})
            if (Station& station = *connection->ends[side].station; &station.cable == &cable && !chance.one_in(3))
                station.arrive(false, [broken = connection.get(), side] { return broken->close(side, true), true; });
}

}  // namespace simulator

namespace railshmem {

using simulator::Connection;
using simulator::Fabric;
using simulator::Post;
using simulator::Station;

class Endpoint {
public:
    Endpoint(const simulator::Nic& nic, const Provider& provider, std::size_t queue_depth)
        : station(*Fabric::instance().stations.emplace_back(std::make_unique<Station>(nic, provider, queue_depth))) {}

    [[nodiscard]] RemoteKey key_of(std::size_t region) const { return {station.life << 8 | region, 0}; }

    // `there` is what the far end does, with what was sent. It returns false if it cannot yet. `here` precedes
    // completion.
    template <class There, class Here>
    long exchange(FabricAddress peer, LocalBytes local, bool is_get, bool is_offloaded, PostContext* context,
                  const There& there, const Here& here) {
        Connection* connection = station.admit(peer, local, context);
        if (!connection) return Rail::busy;
        const auto post = connection->posts.emplace_back(std::make_shared<Post>(
            Post{context, {static_cast<const std::byte*>(local.data), is_get ? 0 : local.size}}));
        if (!context) post->hand_to_kernel();
        Station& near = station;
        const auto answer = [=, &near] {
            here();
            near.complete(*connection, post);
            return true;
        };
        connection->send(Connection::far, {post->bytes.size(), is_offloaded, [=, &near] {
                                               if (!there(*connection, post->bytes)) return false;
                                               if (!connection->ends[Connection::far].is_closed)
                                                   connection->send(
                                                       Connection::near,
                                                       {is_get ? local.size : 0,
                                                        is_offloaded && near.provider.wakeup == Wakeup::none, answer});
                                               return true;
                                           }});
        return 0;
    }

    // A put, get or atomic. An old key costs the connection.
    template <class There, class Here>
    long access(LocalBytes local, RemoteBytes remote, bool is_get, PostContext* context, const There& there,
                const Here& here) {
        const auto checked = [=](Connection& connection, std::span<const std::byte> sent) {
            Station& far = *connection.ends[Connection::far].station;
            if (remote.key >> 8 != far.life) return connection.close(Connection::far, true), true;
            const std::span<std::byte> region = far.regions.at(remote.key & 255);
            simulator::require(remote.address + local.size <= region.size(), "an access is out of bounds");
            far.observe();
            there(far, region.data() + remote.address, sent);
            far.observe();
            return true;
        };
        return exchange(remote.peer, local, is_get, station.provider.offloads_rma, context, checked, here);
    }

    long write(LocalBytes source, RemoteBytes target, PostContext* context) {
        return access(
            source, target, false, context,
            [](Station& far, std::byte* to, std::span<const std::byte> sent) { far.place(to, sent); },
            [&near = station] { ++near.writes; });
    }

    Station& station;
};

namespace {

struct Aimed {
    Rail* rail;
    Endpoint* endpoint;
    Aim::Mode mode;
    RemoteBytes remote;
    void* descriptor;
};

}  // namespace

Rail::Rail(const Nic& nic, const Provider& provider, std::size_t queue_depth)
    : endpoint_(std::make_unique<Endpoint>(static_cast<const simulator::Nic&>(nic), provider, queue_depth)),
      limits_{
          Fabric::instance().habits.max_transfer, 0, 0, 64, Fabric::instance().habits.needs_local_registration, false,
          provider.proof != Proof::counter} {}

// When the simulation is over, buffers are gone and nobody is listening.
Rail::~Rail() {
    if (simulator::Scheduler::instance().running) shut();
}

std::string Rail::endpoint_name() const { return std::to_string(endpoint_->station.address); }
FabricAddress Rail::insert(const std::string& endpoint_name) { return std::stoul(endpoint_name); }
bool Rail::has_all_atomics() const { return Fabric::instance().habits.has_atomics; }

RemoteKey Rail::expose(std::span<std::byte> memory, Residence /*residence*/) {
    Station& station = endpoint_->station;
    station.exposed.push_back(station.regions.size());
    register_local(memory);
    return endpoint_->key_of(station.exposed.back());
}

void Rail::register_local(std::span<std::byte> memory, Residence /*residence*/) {
    endpoint_->station.regions.push_back(memory);
}

void* Rail::descriptor_of(const void* data, std::size_t size) const {
    return has_descriptors_ ? endpoint_->station.region_of(data, size) : nullptr;
}

void Rail::shut() { endpoint_->station.shut(); }

std::vector<RemoteKey> Rail::reopen() {
    Station& station = endpoint_->station;
    if (simulator::Scheduler::instance().chance.one_in(8) || station.cable.is_gone) throw Error("the port is taken");
    station.is_shut = false;
    ++station.life;
    std::vector<RemoteKey> keys;
    keys.reserve(station.exposed.size());
    for (const std::size_t region : station.exposed) keys.push_back(endpoint_->key_of(region));
    return keys;
}

long Rail::receive(LocalBytes buffer, PostContext& context) {
    endpoint_->station.receive(buffer, context);
    return 0;
}

long Rail::deliver(LocalBytes message, FabricAddress peer, PostContext& context) {
    return endpoint_->exchange(
        peer, message, false, false, &context,
        [](Connection& connection, std::span<const std::byte> sent) {
            return connection.ends[Connection::far].station->take_message(sent);
        },
        [] {});
}

long Rail::send(LocalBytes message, FabricAddress peer, PostContext& context) {
    Fabric& fabric = Fabric::instance();
    const std::span bytes(static_cast<const std::byte*>(message.data), message.size);
    const bool is_repeated = simulator::Scheduler::instance().chance.one_in(fabric.habits.repeats_one_in);
    if (fabric.habits.holds_buffers && !is_repeated && !fabric.loses) {
        if (deliver(message, peer, context) != 0) return busy;
    } else {
        Connection* connection = endpoint_->station.admit(peer, message, &context);
        if (!connection) return busy;
        Station& far = *connection->ends[Connection::far].station;
        for (int copies = fabric.loses && fabric.loses(bytes) ? 0 : 1 + is_repeated; copies > 0; --copies)
            connection->send(Connection::far,
                             {bytes.size(), false, [&far, copy = std::vector(bytes.begin(), bytes.end())] {
                                  return far.take_message(copy);
                              }});
        endpoint_->station.complete(context);
    }
    ++fabric.messages;
    fabric.message_bytes += message.size;
    return 0;
}

long Rail::write(LocalBytes source, RemoteBytes target, PostContext& context) {
    return endpoint_->write(source, target, &context);
}

long Rail::read(LocalBytes destination, RemoteBytes source, PostContext& context) {
    const auto copy = std::make_shared<std::vector<std::byte>>();
    return endpoint_->access(
        destination, source, true, &context,
        [=](Station& far, const std::byte* from, auto /*sent*/) {
            far.place_all();
            Fabric::instance().read_bytes += destination.size;
            copy->assign(from, from + destination.size);
        },
        [=] { std::memcpy(destination.data, copy->data(), destination.size); });
}

long Rail::atomic(const Atomic& atomic, bool fetches, AtomicWords& words, RemoteBytes target, PostContext& context) {
    return endpoint_->access(
        {&words, atomic.size, descriptor_of(&words, sizeof words)}, target, false, &context,
        [=, &words](Station& far, std::byte* word, auto /*sent*/) {
            far.place_all();
            apply_atomic(word, atomic, fetches ? &words.result : nullptr);
        },
        [fetches, &near = endpoint_->station] { near.writes += !fetches; });
}

void Rail::aim(Aim& aim, Aim::Mode mode, FabricAddress peer, std::uint64_t key, void* descriptor) {
    new (&aim) Aimed{this, endpoint_.get(), mode, {peer, 0, key}, descriptor};
}

long Rail::fire(Aim& aim, void* local, std::size_t size, std::uint64_t address, PostContext* context) {
    Aimed& aimed = *std::launder(reinterpret_cast<Aimed*>(&aim));
    aimed.remote.address = address;
    aimed.endpoint->station.is_promised_more = false;
    const LocalBytes bytes{local, size, aimed.descriptor};
    return aimed.mode == Aim::Mode::read ? aimed.rail->read(bytes, aimed.remote, *context)
                                         : aimed.endpoint->write(bytes, aimed.remote, context);
}

long Rail::fire_word(Aim& aim, void* local, PostContext* context, std::uint64_t address) {
    return fire(aim, local, 8, address, context);
}

long Rail::fire_with_more(Aim& aim, void* local, std::size_t size, std::uint64_t address, PostContext* context) {
    const long status = fire(aim, local, size, address, context);
    std::launder(reinterpret_cast<Aimed*>(&aim))->endpoint->station.is_promised_more = status == 0;
    return status;
}

long Rail::poll(std::span<Completion> completions) { return endpoint_->station.poll(completions); }
Rail::Failure Rail::take_failure() { return {endpoint_->station.take_failure(), "the connection broke"}; }
std::string Rail::error_text(long status) { return std::to_string(status); }
bool Rail::is_network_error(long /*status*/) { return true; }
int Rail::wakeup_descriptor() const { return endpoint_->station.descriptor; }
bool Rail::may_sleep() { return true; }
std::uint64_t Rail::completed_puts() { return endpoint_->station.writes; }
std::uint64_t Rail::completed_gets() { return 0; }

}  // namespace railshmem

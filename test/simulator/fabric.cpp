#include "fabric.hpp"

#include <algorithm>
#include <deque>
#include <map>

namespace simulator {
namespace {

Fabric* fabric = nullptr;

Scheduler& scheduler() { return Scheduler::instance(); }

}  // namespace

Fabric::Fabric(const Habits& chosen) : habits(chosen) { fabric = this; }
Fabric::~Fabric() { fabric = nullptr; }

}  // namespace simulator

namespace railshmem {

using simulator::fabric;
using simulator::require;
using simulator::scheduler;

class Endpoint {
public:
    // What the far end does with something that has arrived. It returns false if it cannot yet.
    using Arrival = std::function<bool(Endpoint&)>;

    Endpoint(const simulator::Nic& nic, const Provider& row, std::size_t queue_depth)
        : provider(row),
          address(fabric->endpoints.size()),
          descriptor(static_cast<int>(nic.process->descriptors.size())),
          process_(*nic.process),
          cable_(*nic.cable),
          depth_(queue_depth) {
        fabric->endpoints.push_back(this);
        // As with sockets, it shows what comes from outside, and not what already lies in the queue.
        process_.descriptors.emplace_back([this] { return !arrivals_.empty(); });
    }

    // Returns whether the post is accepted.
    bool admit(FabricAddress peer, LocalBytes local) {
        const simulator::Habits& habits = fabric->habits;
        scheduler().spend(5e-7);
        require(local.size <= habits.max_transfer, "a transfer of ", local.size, " bytes is too long");
        check_registered(local);
        Wire& wire = wires_[peer];
        if (!std::exchange(wire.is_used, true)) {
            ++fabric->connections;
            wire.is_open = !habits.connects;
            if (habits.connects)
                travel(peer, 0, false, [this, &wire](Endpoint& far) {
                    far.travel(address, 0, false, [&wire](Endpoint&) { return wire.is_open = true; });
                    return true;
                });
        }
        if (!wire.is_open || scheduler().chance.one_in(habits.refuses_one_in)) return false;
        reserve_entry();
        return true;
    }

    void check_registered(LocalBytes local) const {
        require(!fabric->habits.needs_local_registration ||
                    (local.descriptor && local.descriptor == region_of(local.data, local.size)),
                "a buffer is not registered");
    }

    void reserve_entry() { require(++posted_ <= depth_, "more is posted than the completion queue holds"); }

    [[nodiscard]] void* region_of(const void* data, std::size_t size) const {
        const auto* first = static_cast<const std::byte*>(data);
        for (const std::span<std::byte> region : regions)
            if (first >= region.data() && first + size <= region.data() + region.size()) return region.data();
        return nullptr;
    }

    // `is_offloaded`: the far end need not poll for it.
    void travel(FabricAddress peer, std::size_t size, bool is_offloaded, Arrival arrival) {
        const simulator::Habits& habits = fabric->habits;
        simulator::Chance& chance = scheduler().chance;
        Endpoint& far = *fabric->endpoints.at(peer);
        const auto bytes = static_cast<double>(size + 64);
        const Seconds start = std::max(now(), cable_.sending_until);
        cable_.sending_until = start + bytes / cable_.rate;
        Seconds& end = far.cable_.receiving_until;
        end = std::max(std::max(end, start + habits.latency) + bytes / far.cable_.rate,
                       cable_.sending_until + habits.latency);
        Seconds time = end + chance.up_to(chance.one_in(habits.delays_one_in) ? 3e-3 : habits.jitter);
        Seconds& last = wires_[peer].last_arrival;
        if (provider.ordered) time = last = std::max(time, last);
        scheduler().at(time, [&far, is_offloaded, arrival = std::move(arrival)] {
            // What is ordered does not pass what waits to be polled.
            if (is_offloaded && (!far.provider.ordered || far.arrivals_.empty()))
                arrival(far);
            else
                far.arrivals_.push_back(arrival);
            far.process_.stir();
        });
    }

    // Carries out a put, get or atomic at the far end, and completes it here.
    template <class There, class Here>
    long access(LocalBytes local, RemoteBytes remote, bool is_get, PostContext& context, There there, Here here) {
        if (!admit(remote.peer, local)) return Rail::busy;
        const bool is_offloaded = provider.offloads_rma;
        travel(remote.peer, is_get ? 0 : local.size, is_offloaded, [=, this, &context](Endpoint& far) {
            const std::span<std::byte> region = far.regions.at(remote.key);
            require(remote.address + local.size <= region.size(), "an access is out of bounds");
            far.observe();
            there(region.data() + remote.address);
            far.observe();
            far.travel(address, is_get ? local.size : 0, is_offloaded && provider.wakeup == Wakeup::none,
                       [here, &context](Endpoint& near) {
                           here();
                           near.complete(context);
                           return true;
                       });
            return true;
        });
        return 0;
    }

    bool take_message(std::span<const std::byte> message) {
        if (receives.empty()) return false;
        const auto [buffer, context] = receives.front();
        receives.pop_front();
        require(message.size() <= buffer.size, "a message is longer than its inbox");
        std::memcpy(buffer.data, message.data(), message.size());
        complete(*context, message.size());
        return true;
    }

    void complete(PostContext& context, std::size_t size = 0) { completions_.push_back({&context, 0, size}); }

    long poll(std::span<Completion> out) {
        if (std::exchange(had_news_, false)) observe();
        simulator::Chance& chance = scheduler().chance;
        for (std::size_t left = arrivals_.empty() ? 0 : 1 + chance.below(8); left > 0 && !arrivals_.empty(); --left) {
            if (!arrivals_.front()(*this)) break;
            arrivals_.pop_front();
        }
        const std::size_t count = std::min(out.size(), completions_.size());
        std::copy_n(completions_.begin(), count, out.begin());
        completions_.erase(completions_.begin(), completions_.begin() + static_cast<long>(count));
        posted_ -= count;
        had_news_ = count > 0;
        if (had_news_) scheduler().spend(5e-7);
        return static_cast<long>(count);
    }

    const Provider& provider;
    const FabricAddress address;
    const int descriptor;
    std::vector<std::span<std::byte>> regions;
    std::deque<std::pair<LocalBytes, PostContext*>> receives;

private:
    struct Wire {
        bool is_used = false;
        bool is_open = false;
        Seconds last_arrival = 0;
    };

    void observe() const {
        if (fabric->observe) fabric->observe(process_);
    }

    simulator::Process& process_;
    simulator::Cable& cable_;
    std::size_t depth_;
    std::size_t posted_ = 0;
    bool had_news_ = false;
    std::map<FabricAddress, Wire> wires_;
    std::deque<Arrival> arrivals_;
    std::vector<Completion> completions_;
};

Rail::Rail(const Nic& nic, const Provider& provider, std::size_t queue_depth)
    : endpoint_(std::make_unique<Endpoint>(static_cast<const simulator::Nic&>(nic), provider, queue_depth)),
      limits_{fabric->habits.max_transfer, 0, 0, fabric->habits.needs_local_registration} {}

Rail::~Rail() = default;

std::string Rail::endpoint_name() const { return std::to_string(endpoint_->address); }
FabricAddress Rail::insert(const std::string& endpoint_name) { return std::stoul(endpoint_name); }
bool Rail::has_all_atomics() const { return fabric->habits.has_atomics; }

RemoteKey Rail::expose(std::span<std::byte> memory) {
    register_local(memory);
    return {endpoint_->regions.size() - 1, 0};
}

void Rail::register_local(std::span<std::byte> memory) { endpoint_->regions.push_back(memory); }

void* Rail::descriptor_of(const void* data, std::size_t size) const {
    return limits_.needs_local_registration ? endpoint_->region_of(data, size) : nullptr;
}

long Rail::receive(LocalBytes buffer, PostContext& context) {
    endpoint_->check_registered(buffer);
    endpoint_->reserve_entry();
    endpoint_->receives.emplace_back(buffer, &context);
    return 0;
}

long Rail::send(LocalBytes message, FabricAddress peer, PostContext& context) {
    Endpoint& near = *endpoint_;
    if (!near.admit(peer, message)) return busy;
    ++fabric->messages;
    fabric->message_bytes += message.size;
    const std::span bytes(static_cast<const std::byte*>(message.data), message.size);
    const auto send_copy = [&] {
        near.travel(peer, bytes.size(), false,
                    [copy = std::vector(bytes.begin(), bytes.end())](Endpoint& far) { return far.take_message(copy); });
    };
    if (fabric->loses && fabric->loses(bytes)) {
        near.complete(context);
    } else if (!fabric->habits.holds_buffers) {
        send_copy();
        near.complete(context);
    } else {
        // The buffer is read as late as may be, which shows if it is used again too soon.
        near.travel(peer, bytes.size(), false, [bytes, &context, back = near.address](Endpoint& far) {
            if (!far.take_message(bytes)) return false;
            far.travel(back, 0, false, [&context](Endpoint& sender) { return sender.complete(context), true; });
            return true;
        });
    }
    if (scheduler().chance.one_in(fabric->habits.repeats_one_in)) send_copy();
    return 0;
}

long Rail::write(LocalBytes source, RemoteBytes target, PostContext& context) {
    return endpoint_->access(
        source, target, false, context, [source](std::byte* to) { std::memcpy(to, source.data, source.size); }, [] {});
}

long Rail::read(LocalBytes destination, RemoteBytes source, PostContext& context) {
    const auto copy = std::make_shared<std::vector<std::byte>>();
    return endpoint_->access(
        destination, source, true, context, [=](const std::byte* from) { copy->assign(from, from + destination.size); },
        [=] { std::memcpy(destination.data, copy->data(), destination.size); });
}

long Rail::atomic(const Atomic& atomic, bool fetches, AtomicWords& words, RemoteBytes target, PostContext& context) {
    return endpoint_->access(
        {&words, atomic.size, descriptor_of(&words, sizeof words)}, target, false, context,
        [=, &words](std::byte* word) { apply_atomic(word, atomic, fetches ? &words.result : nullptr); }, [] {});
}

long Rail::poll(std::span<Completion> completions) { return endpoint_->poll(completions); }
Rail::Failure Rail::take_failure() { return {}; }
std::string Rail::error_text(long status) { return std::to_string(status); }
int Rail::wakeup_descriptor() const { return endpoint_->descriptor; }
bool Rail::may_sleep() { return true; }
std::uint64_t Rail::completed_puts() { return 0; }
std::uint64_t Rail::completed_gets() { return 0; }

}  // namespace railshmem

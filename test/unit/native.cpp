// The native engine: stripes, windows and bounce buffers.
#include <numeric>

#include "made_up_wire.hpp"
#include "network/native/engine.hpp"
#include "unit.hpp"

namespace {

using namespace railshmem;

// PE 0 reaches PE 1.
struct Reach : MadeUpWire {
    explicit Reach(std::size_t stripe_size = 64 << 10, const simulator::Habits& habits = {})
        : MadeUpWire(habits), engine(ends[0].ports, stripe_size, 4) {}

    void news() {}
    bool completed(const Flight& flight) { return engine.complete(flight, now()), true; }
    static bool received(std::uint8_t /*rail*/, const MessageBuffer& /*message*/, std::size_t /*size*/) { ck_abort(); }
    static void failed(const Flight& /*flight*/, const std::string& /*reason*/) { ck_abort(); }

    static Transfer transfer(Form form, void* local, std::size_t size) {
        return {form, 0, static_cast<std::byte*>(local), {}, size, {}, {}};
    }
    Start start(Transfer& one) { return engine.start(one, ends[0].link(), now()); }
    void poll() {
        pass_time();
        for (End& end : ends) end.ports.poll(now(), *this);
    }
    void finish(Transfer& one) {
        while (one.unsent > 0 || one.pieces > 0)
            if (one.unsent == 0 || start(one) != Start::started) poll();
    }

    NativeEngine engine;
};

START_TEST(private_memory_goes_through_a_few_bounce_buffers) {
    Reach reach(1024, {.needs_local_registration = true});
    std::vector<std::uint64_t> sent(5000);
    std::vector<std::uint64_t> fetched(sent.size());
    std::iota(sent.begin(), sent.end(), 1);
    Transfer put = Reach::transfer(Form::write, sent.data(), 8 * sent.size());
    reach.finish(put);
    ck_assert_uint_eq(reach.ends[0].ports[0].traffic().operations, 40);
    Transfer get = Reach::transfer(Form::read, fetched.data(), 8 * sent.size());
    reach.finish(get);
    ck_assert(fetched == sent);
}

START_TEST(a_window_limits_one_direction_and_no_small_operation) {
    Reach reach;
    std::vector<std::byte> bytes(MadeUpIsland::heap_size);
    std::deque<Transfer> transfers;
    const auto start = [&](Form form, std::size_t size) {
        return reach.start(transfers.emplace_back(Reach::transfer(form, bytes.data(), size)));
    };
    for (std::size_t sent = 0; sent < Window::smallest; sent += bytes.size())
        ck_assert(start(Form::write, bytes.size()) == Start::started);
    ck_assert(start(Form::write, bytes.size()) == Start::blocked);
    ck_assert(start(Form::write, 8) == Start::started && start(Form::read, bytes.size()) == Start::started);
    reach.finish(transfers.front());
    ck_assert(start(Form::write, bytes.size()) == Start::started);
}

START_TEST(an_atomic_brings_back_the_old_value) {
    Reach reach;
    reach.ends[1].island.word(0, 0) = 5;
    std::uint64_t old = 0;
    Transfer atomic = Reach::transfer(Form::atomic, &old, 8);
    atomic.atomic = {AtomicOp::add, 8, 2};
    reach.finish(atomic);
    ck_assert(old == 5 && reach.ends[1].island.word(0, 0) == 7);
}

}  // namespace

int main() {
    return run_tests("native",
                     {private_memory_goes_through_a_few_bounce_buffers,
                      a_window_limits_one_direction_and_no_small_operation, an_atomic_brings_back_the_old_value});
}

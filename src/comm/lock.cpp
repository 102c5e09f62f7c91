// A queue lock in which each PE waits on its own memory. Taking or passing it costs one or two messages, however many
// PEs wait. The lock's first half, on one PE, names the last in the queue. The second half, on each PE, names that
// PE's successor and says whether its turn has come. PEs are numbered from 1 here, so a free lock is all zeros.
#include "comm/lock.hpp"

#include "comm/observer.hpp"
#include "comm/wait.hpp"

namespace railshmem {
namespace {

constexpr std::uint32_t your_turn = 1U << 31;

struct Queue {
    // Different locks have different homes, which spreads the load.
    explicit Queue(long* lock)
        : last(reinterpret_cast<std::uint32_t*>(lock)),
          place(last + 1),
          home(static_cast<int>(locate(lock, sizeof *lock).offset() / 64 % routes.pes)) {}

    void tell(std::uint32_t pe, std::uint32_t news) const {
        update(bulk_context, place, AtomicOp::add, news, static_cast<int>(pe - 1));
        flush(bulk_context);
    }
    [[nodiscard]] std::uint32_t successor() const { return load_word(place) & ~your_turn; }

    std::uint32_t* last;
    std::uint32_t* place;
    int home;
    std::uint32_t me = static_cast<std::uint32_t>(routes.me) + 1;
};

Awaited describe_lock(const long* lock, std::uint32_t predecessor) {
    return {"", static_cast<int>(predecessor) - 1, Awaited::Kind::lock, name_word(lock)};
}

void took(const long* lock) {
    if (routes.observer) [[unlikely]]
        routes.observer->took_lock(lock);
}

}  // namespace

void set_lock(long* lock) {
    const Queue queue(lock);
    const std::uint32_t predecessor = fetch(bulk_context, queue.last, AtomicOp::write, queue.me, 0U, queue.home);
    if (predecessor == 0) return took(lock);
    if (predecessor == queue.me || predecessor > routes.pes)
        fail("the lock at ", Address{lock}, " is already held by this PE, or was not 0 before its first use.");
    queue.tell(predecessor, queue.me);
    wait_for(
        Waiter::program, [&] { return (load_word(queue.place) & your_turn) != 0; },
        [&] { return describe_lock(lock, predecessor); });
    took(lock);
}

bool try_lock(long* lock) {
    const Queue queue(lock);
    const std::uint32_t last = fetch(bulk_context, queue.last, AtomicOp::compare_swap, queue.me, 0U, queue.home);
    note_test(lock, last == 0, [&] { return describe_lock(lock, last); });
    last == 0 ? took(lock) : let_others_proceed();
    return last == 0;
}

void clear_lock(long* lock) {
    const Queue queue(lock);
    quiet(default_context);
    if (routes.observer) [[unlikely]]
        routes.observer->clears_lock(lock);
    if (queue.successor() == 0) {
        const std::uint32_t last = fetch(bulk_context, queue.last, AtomicOp::compare_swap, 0U, queue.me, queue.home);
        if (last == 0) fail("the lock at ", Address{lock}, " is not held. Call shmem_set_lock first.");
        if (last != queue.me)
            wait_for(
                Waiter::library, [&] { return queue.successor() != 0; },
                [&] {
                    return Awaited{concat("the next holder of the lock ", name_word(lock).in_segment),
                                   static_cast<int>(last) - 1};
                });
    }
    const std::uint32_t successor = queue.successor();
    update(bulk_context, queue.place, AtomicOp::write, 0U, routes.me);
    if (successor != 0) queue.tell(successor, your_turn);
}

}  // namespace railshmem

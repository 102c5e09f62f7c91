// Small native operations of one kind, from one stream to one region, with no fence between them. Each is posted at
// once and books next to nothing: to its stream, its link and the policy, the whole run is one request.
//
// On a connection its puts have no completions, since one read behind them proves them all.
#pragma once

#include "base/spin_lock.hpp"
#include "network/link/rails.hpp"

namespace railshmem {

struct Run {
    // The outward ones are even.
    enum Kind : std::uint8_t { puts, gets, updates, fetches, kinds };
    static constexpr std::size_t largest = 128;
    static constexpr unsigned while_open = ~0U;

    // From `least` bytes to `span` more.
    struct Sizes {
        std::size_t least;
        std::size_t span;
    };

    // One operation, with all that is needed to send it again.
    struct alignas(64) Entry {
        PostContext context;
        Run* run;
        std::byte* local;  // where fetched bytes go; null once they have
        Location remote;
        std::size_t size;
        std::uint64_t number;  // of a put on its link
        AtomicOp op;
        union {
            std::array<std::byte, largest> bytes;
            AtomicWords words;
        };
    };

    // One that takes nothing, which spares the quickest way a test for null.
    static Run* none() {
        static Run closed;
        return &closed;
    }
    static Direction direction_of(Kind kind) { return static_cast<Direction>(kind % 2); }
    static Form form_of(Kind kind) { return kind == puts ? Form::write : kind == gets ? Form::read : Form::atomic; }

    [[nodiscard]] bool reaches(Location place) const { return place.bits - first.bits <= last_offset; }
    [[nodiscard]] bool takes(Location place, std::uint64_t now_epoch) const {
        return epoch == now_epoch && reaches(place) && next != end;
    }
    [[nodiscard]] bool takes(std::size_t size) const { return size - sizes.least <= sizes.span; }
    [[nodiscard]] unsigned posted() const { return static_cast<unsigned>(next - entries.data()); }
    // Whether all that it has posted has completed.
    [[nodiscard]] bool is_back() const { return completed == (awaited == while_open ? posted() : awaited); }

    // These are for an operation that it takes. They return false if the rail refuses.
    [[gnu::always_inline]] bool put(Location to, const void* source, std::size_t size) {
        Entry& entry = add_put(to, size);
        size == sizeof(std::uint64_t) ? std::memcpy(&entry.bytes, source, sizeof(std::uint64_t))
                                      : std::memcpy(&entry.bytes, source, size);
        if (Rail::write(region, &entry.bytes, size, to.bits + to_address, entry.context) != 0)
            return remove_put(), false;
        return true;
    }
    [[gnu::always_inline]] bool get(void* destination, Location from, std::size_t size) {
        Entry& entry = add(destination, from, size);
        return Rail::read(region, &entry.bytes, from.bits + to_address, size, entry.context) == 0 || remove();
    }
    template <Kind which>
    [[gnu::always_inline]] bool atomic(Location target, const Atomic& atomic, void* result) {
        Entry& entry = add(result, target, atomic.size);
        entry.words.set(atomic);
        if (Rail::atomic(region, atomic.op, atomic.size, which == fetches, target.bits + to_address, entry.words,
                         entry.context) != 0)
            return remove();
        queue->writes += which == updates;
        return true;
    }
    // If the rail refuses, the entry stays for the caller to read and remove.
    [[gnu::always_inline]] bool fetch_word(void* result, Location target, std::uint64_t operand, AtomicOp op) {
        Entry& entry = add(result, target, sizeof operand);
        entry.words.operand = operand;
        entry.op = op;
        return Rail::fetch_word(region, entry.words, entry.context, target.bits + to_address, op) == 0;
    }
    // The halves of `put`, for a caller that posts by itself.
    [[gnu::always_inline]] Entry& add_put(Location to, std::size_t size) {
        Entry& entry = *next++;
        entry.remote = to;
        entry.size = size;
        entry.number = ++*writes;
        beyond_words += size - sizeof(std::uint64_t);
        return entry;
    }
    void remove_put() {
        remove();
        --*writes;
    }

    // Returns whether the run is closed, and this was the last.
    [[gnu::always_inline]] bool complete(Entry& entry) {
        if (direction_of(kind) == inward)
            copy_bytes(std::exchange(entry.local, nullptr),
                       kind == gets ? static_cast<void*>(&entry.bytes) : &entry.words.result, entry.size);
        return ++completed + failed == awaited;
    }

    // After a failure its request is cut into stripes, one for each operation that has not taken effect. These two give
    // it the first of those and the next, and return false if there is none.
    bool rewind(Request& whole, std::uint64_t writes_landed) {
        end = entries.data() + awaited;
        for (next = entries.data(); kind == puts && next != end && next->number <= writes_landed;) ++next;
        return take_next(whole);
    }
    bool take_next(Request& whole) {
        while (kind == gets && next != end && !next->local) ++next;
        if (next == end) return false;
        whole.local = kind == puts ? next->bytes.data() : next->local;
        whole.remote = next->remote;
        whole.size = next++->size;
        return true;
    }

    // What a post touches comes first.
    RemoteRegion region;
    std::uint64_t epoch;
    Location first;  // of the region
    std::uint64_t last_offset;
    std::uint64_t to_address;  // added to a location
    Entry* next;
    Entry* end;
    std::uint64_t* writes;  // that numbers them: its link's count, or its rail's where the NIC's counter proves them
    Sizes sizes;
    std::size_t beyond_words;  // its bytes, less 8 for each operation

    SpinLock* mutex;  // its worker's
    Request* request;
    Link* link;
    RailQueue* queue;
    std::uint32_t serial;  // of its link's connection
    unsigned reserved;     // entries of that queue
    unsigned awaited;      // its operations, once it is closed
    unsigned completed;
    unsigned failed;
    unsigned posted_at_tick;
    Kind kind;
    bool has_completions;
    Hook<Run> in_open;
    std::array<Entry, tuning::longest_run> entries;

private:
    Entry& add(void* local, Location remote, std::size_t size) {
        Entry& entry = *next++;
        entry.local = static_cast<std::byte*>(local);
        entry.remote = remote;
        entry.size = size;
        beyond_words += size - sizeof(std::uint64_t);
        return entry;
    }
    bool remove() {
        beyond_words -= (--next)->size - sizeof(std::uint64_t);
        return false;
    }
};

}  // namespace railshmem

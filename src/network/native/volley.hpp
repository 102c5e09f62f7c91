// A run of small native operations of one kind, from one channel to one region of one PE, with no fence between them.
// Each *shot* is posted at once, and books next to nothing: to its stream, its link and the policy, the whole volley is
// one piece of one operation.
#pragma once

#include "network/native/engine.hpp"

namespace railshmem {

struct Channel;

// Blocks of `size` bytes, whose starts lie the given numbers of bytes apart.
struct Blocks {
    void step(std::byte*& local, Location& remote) {
        --count;
        local += local_stride;
        remote = remote + static_cast<std::size_t>(remote_stride);
    }
    void skip_to(std::size_t left, std::byte*& local, Location& remote) {
        const auto skipped = static_cast<std::ptrdiff_t>(std::exchange(count, left) - left);
        local += skipped * local_stride;
        remote = remote + static_cast<std::size_t>(skipped * remote_stride);
    }

    std::size_t size;
    std::size_t count = 1;
    std::ptrdiff_t local_stride = 0;
    std::ptrdiff_t remote_stride = 0;
};

struct Volley {
    // The outward ones are even. Puts of 8 bytes are `words`, which need the fewest checks, unless they are counted.
    enum Kind : std::uint8_t { puts, gets, updates, fetches, words, kinds };
    enum class Shot : std::uint8_t {
        fired,
        starved,  // try again after a poll
        unfit,    // not in this volley
    };

    static constexpr int length = 64;
    static constexpr std::size_t largest = sizeof Flight::bytes;
    static constexpr std::size_t word = sizeof(std::uint64_t);

    static Direction direction_of(Kind kind) { return static_cast<Direction>(kind % 2); }
    static Form form_of(Kind kind) {
        return kind == gets ? Form::read : kind == puts || kind == words ? Form::write : Form::atomic;
    }

    [[nodiscard]] bool reaches(Location place) const { return place.bits - first.bits <= last_offset; }
    [[nodiscard]] bool takes(std::size_t size) const { return size >= least_size && size <= most_size; }

    // These are for a call of the volley's epoch, which it reaches and takes.
    template <auto post = Rail::fire>
    [[gnu::always_inline]] Shot put(Location to, const void* source, std::size_t size) {
        if (!is_counted)
            return shoot(to, size, [&](Flight& flight) {
                size == word ? std::memcpy(flight.bytes.data(), source, word)
                             : std::memcpy(flight.bytes.data(), source, size);
                return post(aim, flight.bytes.data(), size, to.bits + to_address, &flight.context);
            });
        if (room == 0) return Shot::unfit;
        if (post(aim, const_cast<void*>(source), size, to.bits + to_address, nullptr) != 0) return Shot::starved;
        ++port->traffic().writes;
        --room;
        beyond_words += size - word;
        return Shot::fired;
    }
    template <auto post = Rail::fire>
    [[gnu::always_inline]] Shot get(void* destination, Location from, std::size_t size) {
        return shoot(from, size, [&](Flight& flight) {
            flight.local = static_cast<std::byte*>(destination);
            return post(aim, flight.bytes.data(), size, from.bits + to_address, &flight.context);
        });
    }
    [[gnu::always_inline]] Shot atomic(Location target, const Atomic& atomic, void* result) {
        return shoot(target, atomic.size, [&](Flight& flight) {
            flight.local = static_cast<std::byte*>(result);
            const long status = port->rail().atomic(atomic, result, flight.words,
                                                    {link->address, target.bits + to_address, key}, flight.context);
            port->traffic().writes += status == 0 && !result;
            return status;
        });
    }

    // Puts or gets as many of the blocks as it can, and returns how many are left. `announces`: it tells the NIC when
    // more follow.
    std::size_t gather(std::byte* local, Location remote, Blocks blocks, bool announces);

    // The first step of a shot that is not counted. It books the shot or returns null, and `unload` undoes it.
    [[gnu::always_inline]] Flight* load(Location place) {
        if (--room < 0) [[unlikely]]
            return room = 0, nullptr;
        Flight* flight = flights->take_beyond(floor);
        if (!flight) [[unlikely]]
            return ++room, nullptr;
        ++link->flights;
        flight->link = link;
        flight->cargo = Flight::Cargo::shot;
        flight->remote = place;
        flight->owner = this;
        return flight;
    }
    void unload(Flight& flight) {
        ++room;
        port->give_back(flight);
    }
    // Its link's share of the flights is worked out only now and then.
    void find_floor() { floor = link->flights + flights->size() / 8; }

    [[nodiscard]] Direction direction() const { return direction_of(kind); }
    [[nodiscard]] bool is_open() const { return channel != nullptr; }
    [[nodiscard]] unsigned fired() const { return static_cast<unsigned>(length - room); }
    [[nodiscard]] bool is_back() const { return back + room == length; }

    // What a shot touches comes first.
    Aim aim;
    std::uint64_t epoch;
    Location first;  // of the region
    std::uint64_t last_offset;
    std::uint64_t to_address;  // added to a location
    std::size_t floor;         // so many flights are left to others
    Pool<Flight>* flights;
    Link* link;
    int room;
    int back;  // shots that have completed or failed
    std::size_t least_size;
    std::size_t most_size;
    std::size_t beyond_words;  // its bytes, less 8 for each shot
    Kind kind;
    bool is_counted;  // its shots have no flights, and are back when the NIC has counted all writes

    Port* port;
    std::uint64_t key;
    Transfer* transfer;
    Channel* channel;  // null once it is closed
    int room_at_tick;
    int failures;
    std::uint32_t generation;
    std::uint64_t stamp;  // taken as it closes, with one more for each shot that may fail
    Hook<Volley> hook;    // among its channel's open ones, and then those that wait for a counter

private:
    template <class Post>
    [[gnu::always_inline]] Shot shoot(Location place, std::size_t size, const Post& post) {
        Flight* flight = load(place);
        if (!flight) [[unlikely]] {
            // A full volley is starved too while there are no flights, or the next one could not start.
            find_floor();
            if (flights->available() <= floor) return Shot::starved;
            flight = load(place);
            if (!flight) return Shot::unfit;
        }
        flight->piece.load.size = size;
        if (post(*flight) != 0) [[unlikely]]
            return unload(*flight), Shot::starved;
        beyond_words += size - word;
        return Shot::fired;
    }
};

using VolleyList = List<Volley, &Volley::hook>;

}  // namespace railshmem

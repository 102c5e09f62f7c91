// Opens and closes a worker's volleys, and books their shots in bulk.
#pragma once

#include "network/link/balancer.hpp"
#include "network/link/setup.hpp"
#include "network/native/flusher.hpp"
#include "network/stream/streams.hpp"

namespace railshmem {

class Volleys {
public:
    Volleys(const Job& job, const Setup& setup, Ports& ports, Peers& peers, Balancer& balancer, Streams& streams,
            Flusher& flusher)
        : job_(job),
          provider_(setup.provider),
          ports_(ports),
          peers_(peers),
          balancer_(balancer),
          streams_(streams),
          flusher_(flusher),
          pool_(setup.capacities.volleys),
          uncounted_(ports.size()),
          has_words_(provider_.proof != Proof::counter && !provider_.may_repeat_writes) {}

    [[nodiscard]] Volley::Kind kind_of_put(std::size_t size) const {
        return size == Volley::word && has_words_ ? Volley::words : Volley::puts;
    }

    // The open one for the call, or null.
    [[gnu::always_inline]] static Volley* find(const Channel& channel, int pe, Volley::Kind kind, Location place) {
        const Stream* stream = channel.stream(Hop::to(pe));
        Volley* volley = stream ? stream->volleys[kind] : nullptr;
        return volley && volley->epoch == channel.epoch.load(std::memory_order_relaxed) && volley->reaches(place)
                   ? volley
                   : nullptr;
    }
    [[gnu::always_inline]] static Volley* find(const Channel& channel, int pe, Volley::Kind kind, Location place,
                                               std::size_t size) {
        Volley* volley = find(channel, pe, kind, place);
        return volley && volley->takes(size) ? volley : nullptr;
    }

    // A new one for the call, in place of the last of its kind. Null if the call has to queue, or is wanted for timing.
    Volley* open(Channel& channel, int pe, Volley::Kind kind, Location place, std::size_t size);

    // Closed ones take no more shots, and end with their last. Whatever waits for a volley must close it, and so must
    // whatever may take a link out of use.
    void close(Volley& volley);
    void close(Stream& stream);
    void close(Channel& channel) {
        while (!channel.volleys.empty()) close(*channel.volleys.first());
    }
    void close_all();
    // About once a millisecond.
    void close_idle();
    [[nodiscard]] bool has_any() const { return pool_.available() < pool_.size(); }

    [[gnu::always_inline]] void completed(const Flight& shot) {
        Volley& volley = *static_cast<Volley*>(shot.owner);
        if (volley.direction() == inward)
            copy_bytes(shot.local,
                       volley.kind == Volley::gets ? static_cast<const void*>(shot.bytes.data()) : &shot.words.result,
                       shot.piece.load.size);
        count_back(volley);
    }
    // Makes it a piece of the volley's transfer, which is then recovered like any other. The volley must be closed.
    void failed(Flight& shot);

    // Ends those whose writes the NIC has counted.
    void collect() {
        if (waiting_rails_ != 0) [[unlikely]]
            read_counters();
    }
    // A counter cannot say which writes are done, so it must catch up with all. After a while, new ones wait for that.
    [[nodiscard]] bool holds_back_writes(const Link& link) const { return draining_rails_ >> link.rails.local & 1; }

private:
    [[gnu::always_inline]] void count_back(Volley& volley) {
        ++volley.back;
        if (!volley.is_open() && volley.is_back()) end(volley);
    }
    Link* choose_link(const Stream* stream, Peer& peer, Form form, Load load);
    void end(Volley& volley);
    void read_counters();

    const Job& job_;
    const Provider& provider_;
    Ports& ports_;
    Peers& peers_;
    Balancer& balancer_;
    Streams& streams_;
    Flusher& flusher_;
    Pool<Volley> pool_;
    std::vector<VolleyList> uncounted_;  // by rail
    bool has_words_;
    RailSet waiting_rails_ = 0;
    RailSet overdue_rails_ = 0;  // were waiting at the last tick
    RailSet draining_rails_ = 0;
};

}  // namespace railshmem

// Carries out puts, gets and atomics as the provider's own operations, a stripe at a time.
#pragma once

#include "network/link/ports.hpp"

namespace railshmem {

// One put, get or atomic of any size. It lives in registered memory.
struct Transfer {
    Form form;
    std::uint32_t pieces;  // in flight
    std::byte* local;      // for an atomic, where the old value goes, or null
    Location remote;
    std::size_t unsent;  // bytes
    Atomic atomic;
    union {
        AtomicWords words;
        std::array<std::byte, 64> small_source;
    };

    [[nodiscard]] Direction direction() const {
        return form == Form::read || (form == Form::atomic && local) ? inward : outward;
    }
};

class NativeEngine {
public:
    NativeEngine(Ports& ports, std::size_t stripe_size, std::size_t bounces);

    // What the next piece would ask of a link whose window has not grown.
    [[nodiscard]] Load next_load(const Transfer& transfer) const;

    // Sends the next piece.
    Start start(Transfer& transfer, Link& link, Seconds time);

    // The piece has been delivered.
    void complete(const Flight& flight, Seconds time);
    // It has not, and never will be.
    void abandon(const Flight& flight);

private:
    [[nodiscard]] bool needs_bounce(const Transfer& transfer) const;
    long post(Transfer& transfer, Flight& flight, std::size_t size);

    Ports& ports_;
    std::size_t stripe_size_;
    Pool<MessageBuffer> bounces_;
};

}  // namespace railshmem

// Carries out puts, gets and atomics as the provider's own operations, a stripe at a time.
#pragma once

#include "network/link/ports.hpp"

namespace railshmem {

struct Volley;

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
    std::uint32_t acknowledged = 0;  // of the pieces: the NIC is done with them, but they may not be visible yet
    std::size_t unattended = 0;      // its whole size, if it is to go on while nobody polls; else 0
    Volley* volley = nullptr;        // if it stands for many of the program's calls, which count as one piece
    bool writes_device = false;

    [[nodiscard]] Direction direction() const {
        return form == Form::read || (form == Form::atomic && local) ? inward : outward;
    }
};

// A piece of a put or a get whose link has broken. It may have been carried out, in whole or in part.
struct Stranded {
    Transfer* transfer;
    std::byte* local;
    Location remote;
    std::size_t size;  // 0 if it has been acknowledged, and will land once
    Link* link;
    std::uint64_t stamp;
    std::uint32_t generation;
};

class NativeEngine {
public:
    NativeEngine(Ports& ports, std::size_t stripe_size, std::size_t bounces);

    // What the next piece would ask of a link whose window has not grown.
    [[nodiscard]] Load next_load(const Transfer& transfer) const;

    // Sends the next piece.
    Start start(Transfer& transfer, Link& link, Seconds time);

    // A completion says nothing of a GPU's memory, which lies on another branch of the bus. So a piece that is written
    // there is delivered only once its last byte has been read back. Returns whether the flight stays out for that.
    bool reads_back(Flight& flight);
    void retry() {
        if (!refused_.empty()) [[unlikely]]
            std::erase_if(refused_, [&](Flight* flight) { return post_read_back(*flight); });
    }
    [[nodiscard]] bool has_refused() const { return !refused_.empty(); }

    // The piece has been delivered.
    void complete(const Flight& flight, Seconds time);
    // It has not, as far as we know, and the provider is done with it. It still counts among its transfer's pieces.
    Stranded strand(const Flight& flight);
    // Sends it again, and returns whether it did.
    bool repeat(const Stranded& piece, Link& link, Seconds time);

private:
    [[nodiscard]] std::size_t next_size(const Transfer& transfer, Link& link, std::size_t most) const;
    [[nodiscard]] bool needs_bounce(Form form, const std::byte* local, std::size_t size) const;
    Flight* launch(Transfer& transfer, std::byte* local, Location remote, std::size_t size, bool is_bounced, Link& link,
                   Seconds time);
    long post(Transfer& transfer, Flight& flight, std::size_t size);
    bool post_read_back(Flight& flight);
    void release(const Flight& flight);

    Ports& ports_;
    std::size_t stripe_size_;
    Pool<MessageBuffer> bounces_;
    std::vector<Flight*> refused_;  // to be read back
};

}  // namespace railshmem

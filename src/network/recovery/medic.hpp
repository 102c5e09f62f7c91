// Failover for one worker. This class only takes each event to the parts that it concerns.
#pragma once

#include "network/recovery/examiner.hpp"
#include "network/recovery/lost_ways.hpp"
#include "network/recovery/pace.hpp"
#include "network/recovery/repairs.hpp"
#include "network/recovery/shutter.hpp"
#include "network/stream/volleys.hpp"

namespace railshmem {

class Medic {
public:
    Medic(const Job& job, const Setup& setup, const Neighbourhood& neighbourhood, const Failures& failures,
          Ports& ports, Peers& peers, Messenger& messenger, NativeEngine& engine, Streams& streams, Flusher& flusher,
          Volleys& volleys);

    // About once a millisecond. `slack`: how long PEs here may have to wait for a core.
    void look(Seconds time, Seconds slack);
    // After a poll that had news.
    void advance(Seconds time) {
        if (repairs_.has_any()) [[unlikely]]
            repairs_.advance(time);
    }
    [[nodiscard]] bool needs_timer() const {
        return repairs_.has_any() || ports_.closing() != 0 || scouts_.are_out() || examiner_.has_suspects();
    }

    void failed(const Flight& flight, const std::string& reason, Seconds time);
    void repeated(const Flight& flight) { repairs_.repeated(flight); }
    // A notice came by the link.
    void hear(Link& link, std::span<const std::byte> payload, Seconds time);

    [[nodiscard]] std::span<Way* const> lost_ways() const { return lost_ways_.all(); }

private:
    void hold_round(Seconds time, Seconds length);
    void give_up(Way& way, Seconds time);
    void take_back(const Flight& flight, const std::string* reason, Seconds time);

    const Job& job_;
    const Neighbourhood& neighbourhood_;
    const Failures& failures_;
    Ports& ports_;
    Peers& peers_;
    Messenger& messenger_;
    NativeEngine& engine_;
    Flusher& flusher_;
    Volleys& volleys_;
    const Seconds silence_;
    Bulletin bulletin_;
    Examiner examiner_;
    Pace pace_;
    Scouts scouts_;
    LostWays lost_ways_;
    Shutter shutter_;
    Repairs repairs_;
    Seconds last_round_ = now();
};

}  // namespace railshmem

// Judges silence, a round at a time. When a link has work and shows no sign of life, all links to its peer are probed.
// Only rounds in which another link answers count against it: if none does, the peer is stopped, slow or gone.
#pragma once

#include "network/batch/messenger.hpp"

namespace railshmem {

class Examiner {
public:
    // The silence that a link is allowed is this many rounds.
    static constexpr unsigned rounds = 8;

    struct Verdicts {
        std::vector<Link*> failed;
        std::vector<Link*> doubted;  // silent under bulk data, which may only be congestion
        std::vector<Peer*> silent;   // on all links that we have for them
    };

    Examiner(Ports& ports, Peers& peers, Messenger& messenger) : ports_(ports), peers_(peers), messenger_(messenger) {}

    // `length`: of a round.
    Verdicts hold_round(Seconds time, Seconds length);
    [[nodiscard]] bool has_suspects() const { return has_suspects_; }

    // Large messages pass on the link, so it is given much longer.
    static void excuse(Link& link) { link.signs().is_excused = link.signs().missed_rounds > 0; }

private:
    static bool has_work(Link& link);
    void judge(Link& suspect, Verdicts& verdicts) const;
    void probe(Link& suspect, Seconds time);

    Ports& ports_;
    Peers& peers_;
    Messenger& messenger_;
    bool has_suspects_ = false;
};

}  // namespace railshmem

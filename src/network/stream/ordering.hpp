// Keeps the promise of a fence for one context and one hop, across rails and across forms.
#pragma once

#include "network/link/link.hpp"

namespace railshmem {

class Ordering {
public:
    enum class Verdict {
        anywhere,
        follow,  // only on link(), behind what is in flight
        wait,
    };

    // Whatever is sent from now on must arrive after everything that is in flight.
    void fence() { before_fence_ = in_flight_; }

    // `links_keep_order` is the provider's promise about writes and messages on one link.
    [[nodiscard]] Verdict admit(Form form, bool links_keep_order) const {
        if (before_fence_ == 0) return Verdict::anywhere;
        if (!links_keep_order || scattered_) return Verdict::wait;
        // A write lands as it arrives, but a batch only when we apply it, so a write can overtake a batch.
        return form == Form::batch || (form == Form::write && last_batch_ == 0) ? Verdict::follow : Verdict::wait;
    }

    [[nodiscard]] Link* link() const { return link_; }

    // The number of the batch that one on this link would have to follow if a fence came, or 0. A hop may refuse a
    // batch, so the link's order is not enough: each names the one before it, and is not applied sooner.
    [[nodiscard]] std::uint64_t predecessor(const Link* link) const {
        return in_flight_ > 0 && !scattered_ && link == link_ ? last_batch_ : 0;
    }

    // Reads change nothing at the target, so nothing has to wait for them.
    void sent(Form form, Link* link, std::uint64_t batch_number = 0) {
        if (form == Form::read) return;
        if (in_flight_++ == 0) {
            link_ = link;
            scattered_ = false;
            last_batch_ = 0;
        }
        scattered_ |= link != link_ || form == Form::atomic;
        if (form == Form::batch) last_batch_ = batch_number;
    }

    // It does not matter which: what was sent after the fence followed in order, so it vouches for what came before.
    void delivered(Form form) {
        if (form == Form::read) return;
        --in_flight_;
        if (before_fence_ > 0) --before_fence_;
    }

private:
    Link* link_ = nullptr;
    std::uint64_t last_batch_ = 0;
    unsigned in_flight_ = 0;
    unsigned before_fence_ = 0;
    bool scattered_ = false;  // what is in flight has no order among itself
};

}  // namespace railshmem

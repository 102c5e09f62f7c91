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
    void fence() {
        before_fence_ = in_flight_;
        is_cleared_ = false;
    }

    // `links_keep_order` is the provider's promise about writes and messages on one link.
    [[nodiscard]] Verdict admit(Form form, bool links_keep_order) const {
        if (before_fence_ == 0) return Verdict::anywhere;
        if (scattered_) return Verdict::wait;
        // What a NIC has acknowledged lands before all that it takes later, but not before what another NIC takes.
        if (is_cleared_ || acknowledged_ == in_flight_) return form == Form::atomic ? Verdict::wait : Verdict::follow;
        if (!links_keep_order) return Verdict::wait;
        // A write lands as it arrives, but a batch only when we apply it, so a write can overtake a batch.
        return form == Form::batch || (form == Form::write && last_batch_ == 0) ? Verdict::follow : Verdict::wait;
    }

    [[nodiscard]] Link* link() const { return link_; }
    // Whether one that must wait could follow once the writes in flight are acknowledged, with no flush.
    [[nodiscard]] bool awaits_acknowledgement(Form form) const {
        return !scattered_ && form != Form::atomic && !is_cleared_ && acknowledged_ < in_flight_;
    }

    // The number of the batch that one on this link would have to follow if a fence came, or 0. A hop may refuse a
    // batch, so the link's order is not enough: each names the one before it, and is not applied sooner.
    [[nodiscard]] std::uint64_t predecessor(const Link* link) const {
        return in_flight_ > 0 && !scattered_ && link == link_ ? last_batch_ : 0;
    }

    // Reads change nothing at the target, so nothing has to wait for them.
    void sent(Form form, Link* link, std::uint64_t batch_number = 0) {
        if (form == Form::read) return;
        is_cleared_ |= acknowledged_ == in_flight_ && in_flight_ > 0;
        if (in_flight_++ == 0) {
            link_ = link;
            scattered_ = false;
            last_batch_ = 0;
        }
        scattered_ |= link != link_ || form == Form::atomic;
        if (form == Form::batch) last_batch_ = batch_number;
    }

    // A piece in flight has become two.
    void split(Form form) {
        if (form == Form::read) return;
        ++in_flight_;
        before_fence_ += before_fence_ > 0;
    }

    // Before a piece is "delivered" that has written nothing, and so vouches for nothing.
    void was_empty(Form form) {
        before_fence_ += form != Form::read && before_fence_ > 0 && before_fence_ < in_flight_;
    }

    // One has been sent again, on any link.
    void scatter() { scattered_ = true; }

    void acknowledged() { ++acknowledged_; }
    // Before such a write is delivered.
    void confirmed() { --acknowledged_; }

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
    unsigned acknowledged_ = 0;
    bool is_cleared_ = false;  // all before the fence is acknowledged
    bool scattered_ = false;   // what is in flight has no order among itself
};

}  // namespace railshmem

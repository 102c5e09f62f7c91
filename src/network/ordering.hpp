// Keeps the promise of a fence for one stream, across links and across forms.
//
// A request's phase grows with each fence. While an earlier phase is in flight, a request either follows it on the same
// connection, or waits. Reads change nothing at the target, so nothing has to wait for them.
#pragma once

#include "network/link/request.hpp"

namespace railshmem {

class Ordering {
public:
    enum class Verdict {
        anywhere,
        follow,  // only on link()
        wait,
    };

    [[nodiscard]] std::uint64_t phase() const { return phase_; }
    // What is sent from now on is of this phase. It is an earlier one for what a failure has brought back.
    void enter(std::uint64_t phase) {
        if (std::exchange(phase_, phase) != phase) before_fence_ = in_flight_;
    }

    // Nothing of an earlier phase is unfinished.
    void lift_fence() { before_fence_ = 0; }

    [[nodiscard]] bool is_fenced() const { return before_fence_ > 0; }
    // A write lands as it arrives, but a batch only when it is applied, so a write could overtake a batch.
    [[nodiscard]] Verdict admit(Form form, bool links_keep_order) const {
        if (!is_fenced()) return Verdict::anywhere;
        const bool may_follow = form == Form::batch || (form == Form::write && last_batch_ == 0);
        return links_keep_order && !is_scattered_ && may_follow ? Verdict::follow : Verdict::wait;
    }
    [[nodiscard]] Link* link() const { return link_; }

    // The number of the batch that one on this link would have to follow if a fence came, or 0. A target may refuse a
    // batch, so the link's order is not enough: each names the one before it, and is not applied sooner.
    [[nodiscard]] std::uint64_t predecessor(const Link& link) const {
        return in_flight_ > 0 && !is_scattered_ && &link == link_ ? last_batch_ : 0;
    }

    void sent(const Request& request) {
        const Form form = request.kind.form;
        if (form == Form::read) return;
        if (in_flight_++ == 0) {
            link_ = request.link;
            is_scattered_ = false;
            last_batch_ = 0;
        }
        // Nothing that a link carries later is sure to land after a write to a GPU.
        is_scattered_ |= request.link != link_ || form == Form::atomic || request.rare.writes_device;
        if (form != Form::batch) return;
        last_batch_ = request.number;
        // An earlier copy may be applied without regard to the batch that this one names, which breaks the chain.
        is_scattered_ |= request.rare.is_repeat;
    }

    // It was delivered, or is to be sent again.
    void left(const Request& request) {
        if (request.kind.form == Form::read) return;
        --in_flight_;
        if (is_fenced()) before_fence_ = std::min(before_fence_ - (request.phase != phase_), in_flight_);
    }
    // What stays in flight may now be passed by what it followed.
    void scatter() { is_scattered_ = true; }

private:
    Link* link_ = nullptr;
    std::uint64_t phase_ = 0;
    std::uint64_t last_batch_ = 0;
    unsigned in_flight_ = 0;
    unsigned before_fence_ = 0;
    bool is_scattered_ = false;  // what is in flight has no order among itself
};

}  // namespace railshmem

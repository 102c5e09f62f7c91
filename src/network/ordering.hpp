// Keeps the promise of a fence for one context and one target, across rails and across forms.
#pragma once

#include <cstddef>
#include <cstdint>

namespace railshmem {

// How an operation travels: as records in a message, or as one of the provider's own operations.
enum class Form : std::uint8_t { batch, write, read, atomic };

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
        return form == Form::batch || (form == Form::write && !has_batch_) ? Verdict::follow : Verdict::wait;
    }

    [[nodiscard]] std::size_t link() const { return link_; }

    // Reads change nothing at the target, so nothing has to wait for them.
    void sent(Form form, std::size_t link) {
        if (form == Form::read) return;
        if (in_flight_++ == 0) {
            link_ = link;
            scattered_ = has_batch_ = false;
        }
        scattered_ |= link != link_ || form == Form::atomic;
        has_batch_ |= form == Form::batch;
    }

    // It does not matter which: what was sent after the fence followed in order, so it vouches for what came before.
    void delivered(Form form) {
        if (form == Form::read) return;
        --in_flight_;
        if (before_fence_ > 0) --before_fence_;
    }

private:
    std::size_t link_ = 0;
    unsigned in_flight_ = 0;
    unsigned before_fence_ = 0;
    bool scattered_ = false;  // what is in flight has no order among itself
    bool has_batch_ = false;
};

}  // namespace railshmem

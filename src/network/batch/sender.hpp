// The sending end of exactly-once messages, toward one PE or one node. It numbers batches, keeps to the credits, and
// knows each batch until it is answered.
#pragma once

#include "network/link/rails.hpp"

namespace railshmem {

class BatchSender {
public:
    explicit BatchSender(bool is_relayed) : is_relayed_(is_relayed) {}

    [[nodiscard]] unsigned credits_left() const { return tuning::credits - static_cast<unsigned>(next_ - oldest_); }

    // One that has no number yet gets it here, and needs a credit. Returns false if the rail has no room.
    bool send(Request& batch, Link& link, Urgency urgency, Rails& rails) {
        if (batch.rare.buffer && batch.rare.buffer->users > 1 && !move_to_copy(batch)) return false;
        const bool is_new = batch.number == 0;
        if (!post(batch, batch.header(), is_new ? next_ : batch.number, batch.rare.buffer, link, urgency, rails))
            return false;
        if (is_new) enter(batch);
        return true;
    }
    // The same for a new one that has no buffer.
    [[gnu::always_inline]] bool send_short(Request& batch, Link& link, Urgency urgency, Rails& rails) {
        return post(batch, batch.message.header, next_, nullptr, link, urgency, rails) && (enter(batch), true);
    }

    [[nodiscard]] bool has_unanswered() const { return oldest_ < next_; }
    [[nodiscard]] Request* oldest() const { return find(oldest_); }
    // Null if it has been answered.
    [[nodiscard]] Request* find(std::uint64_t number) const {
        return number - oldest_ < next_ - oldest_ ? unanswered_[number % tuning::credits] : nullptr;
    }

    void answered(const Request& batch) {
        unanswered_[batch.number % tuning::credits] = nullptr;
        while (oldest_ < next_ && !unanswered_[oldest_ % tuning::credits]) ++oldest_;
    }

    // Calls the action for each unanswered batch that has been applied.
    template <class Action>
    void for_each_applied(const Acknowledgements& heard, const Action& action) const {
        const std::uint64_t newest = heard.newest[is_relayed_];
        for (std::uint64_t number = oldest_; number <= newest && newest < next_; ++number)
            if (Request* batch = find(number); batch && (heard.applied[is_relayed_] >> (newest - number) & 1))
                action(*batch);
    }

    template <class Action>
    void for_each_unanswered(const Action& action) const {
        for (Request* batch : unanswered_)
            if (batch) action(*batch);
    }

    // The receiver keeps what several atomics have fetched, until a later batch shows that we have it. If the program
    // sends none, an empty one is needed.
    [[nodiscard]] bool has_kept_replies() const { return released_ <= last_kept_; }
    [[nodiscard]] bool needs_empty_batch() const { return has_kept_replies() && oldest_ > last_kept_; }

private:
    [[gnu::always_inline]] bool post(const Request& batch, MessageHeader& header, std::uint64_t number, Buffer* buffer,
                                     Link& link, Urgency urgency, Rails& rails) const {
        header.kind = MessageKind::batch;
        header.urgency = urgency;
        header.is_relayed = is_relayed_;
        header.after = static_cast<std::int8_t>(batch.after >= oldest_ ? number - batch.after : 0);
        header.behind = static_cast<std::uint8_t>(number - oldest_);
        header.number = number;
        return rails.send(link, header, batch.writer.size(), buffer);
    }
    void enter(Request& batch) {
        unanswered_[(batch.number = next_++) % tuning::credits] = &batch;
        released_ = oldest_;
        if (batch.fetches_atomically && batch.writer.reply_size() > sizeof(std::uint64_t)) last_kept_ = batch.number;
    }

    // The provider still has the buffer, perhaps for as long as a gateway is stopped or a link is dead.
    static bool move_to_copy(Request& batch) {
        Buffer& held = *batch.rare.buffer;
        if (held.pool->available() == 0) return false;
        batch.rare.buffer = Buffer::take(*held.pool, *held.account);
        batch.writer.move_to(batch.rare.buffer->message.payload.data());
        held.release();
        return true;
    }

    bool is_relayed_;
    std::uint64_t next_ = 1;
    std::uint64_t oldest_ = 1;    // unanswered
    std::uint64_t released_ = 1;  // a batch has said that all below this are answered
    std::uint64_t last_kept_ = 0;
    std::array<Request*, tuning::credits> unanswered_{};
};

}  // namespace railshmem

// Sends what the ready streams have queued, as order, the policy, windows and credits allow. What cannot go now stays
// queued, and its stream is set aside until that may have changed.
#pragma once

#include "network/batch/messenger.hpp"
#include "network/detours.hpp"
#include "network/link/setup.hpp"
#include "network/stream/volleys.hpp"

namespace railshmem {

class Dispatcher {
public:
    Dispatcher(const Job& job, const Setup& setup, Ports& ports, Peers& peers, Balancer& balancer, Streams& streams,
               Messenger& messenger, NativeEngine& engine, Flusher& flusher, Volleys& volleys)
        : job_(job),
          peers_(peers),
          streams_(streams),
          messenger_(messenger),
          engine_(engine),
          flusher_(flusher),
          volleys_(volleys),
          balancer_(balancer),
          detours_(ports, peers, balancer, messenger),
          links_keep_order_(setup.provider.ordered) {}

    void run() {
        while (streams_.has_ready()) advance(*streams_.take_ready());
    }

    // A program that last blocked in a quiet probably will again soon, and wants its receipts at once.
    void expect_quiet(bool is_expected) { quiet_expected_until_ = is_expected ? batches_sent_ + 32 : 0; }

    [[nodiscard]] std::uint64_t calls_sent() const { return calls_sent_; }
    [[nodiscard]] Seconds last_sent() const { return last_sent_; }

private:
    void advance(Stream& stream);
    Ordering::Verdict judge(Stream& stream, const Operation& operation, const Peer& peer, Load load);
    std::optional<Start> send_piece(Stream& stream, Operation& operation);
    [[nodiscard]] Urgency urgency_of(const Operation& batch, const Link& link, Seconds time) const;

    const Job& job_;
    Peers& peers_;
    Streams& streams_;
    Messenger& messenger_;
    NativeEngine& engine_;
    Flusher& flusher_;
    Volleys& volleys_;
    Balancer& balancer_;
    Detours detours_;
    bool links_keep_order_;
    std::uint64_t batches_sent_ = 0;
    std::uint64_t calls_sent_ = 0;  // in those
    Seconds last_sent_ = 0;
    std::uint64_t quiet_expected_until_ = 32;
};

}  // namespace railshmem

// The receiving end of exactly-once messages: it has each batch applied once, and answers it.
//
// A batch is dealt with as it arrives, so that its buffer can be posted again: two PEs that each held the other's
// requests could never finish. One that cannot be applied yet is refused, and its sender, who has kept it, tries again.
#pragma once

#include <deque>

#include "network/batch/applier.hpp"
#include "network/link/rails.hpp"

namespace railshmem {

// What is kept of one sender's batches. Gets are read again for a repeat, but what atomics fetched cannot be.
struct Source {
    Peer* peer;
    DuplicateFilter filter{};                              // of its direct batches
    std::array<std::uint64_t, tuning::credits> fetched{};  // replies of one word
    std::vector<Buffer*> kept{};                           // longer ones
    unsigned replies = 0;
    bool is_listed = false;  // as owed an acknowledgement
};

class BatchReceiver {
public:
    BatchReceiver(const Job& job, const NodeMemory& memory, std::size_t replies, Rails& rails);

    void receive(Link& link, const MessageHeader& header, std::span<const std::byte> records, Rails& rails);

    // Sends those that have found no message to ride on.
    void acknowledge(Urgency at_least, Rails& rails) {
        if (!owed_.empty() && most_urgent_ >= at_least) send_acknowledgements(at_least, rails);
    }
    [[nodiscard]] bool owes_any() const { return !owed_.empty(); }
    [[nodiscard]] bool lacks_replies() const { return replies_.available() == 0; }

    // Batches so far, repeated and refused ones included.
    [[nodiscard]] std::uint64_t received() const { return received_; }

private:
    using Checked = RecordApplier::Checked;

    // A batch that is applied once its copies to a GPU have ended.
    struct Copying {
        Link* link;
        bool is_relayed;
        std::uint64_t number;
    };

    void receive_any(Link& link, const MessageHeader& header, std::span<const std::byte> records, Rails& rails);
    Buffer* take_reply(Source& source, const MessageHeader& header);
    void repeat(Link& link, Source& source, const MessageHeader& header, const Checked& batch, Rails& rails);
    void owe(Link& link, Source& source, const MessageHeader& header);
    void send_acknowledgements(Urgency at_least, Rails& rails);

    const Job& job_;
    const NodeMemory& memory_;
    RecordApplier applier_;
    Pool<Buffer> replies_;
    std::deque<Source> sources_;
    std::vector<Source*> owed_;
    std::vector<Copying> copying_;
    Urgency most_urgent_ = Urgency::lazy;
    std::uint64_t received_ = 0;
};

}  // namespace railshmem

// Exactly-once delivery of batches. This class only hands each message to the part that it concerns.
#pragma once

#include "network/batch/greeter.hpp"
#include "network/batch/responder.hpp"
#include "network/batch/sender.hpp"

namespace railshmem {

class Messenger {
public:
    Messenger(const Job& job, unsigned worker, Ports& ports, Peers& peers, const Neighbourhood& neighbourhood,
              Pool<MessageBuffer>& buffers, std::size_t replies)
        : job_(job),
          peers_(peers),
          server_(neighbourhood),
          courier_(ports, server_, job.me, worker),
          greeter_(ports, courier_),
          sender_(job, ports, courier_, greeter_, buffers),
          responder_(job, ports, courier_, server_, neighbourhood, replies) {}

    Sender& sender() { return sender_; }
    Courier& courier() { return courier_; }
    Greeter& greeter() { return greeter_; }
    Responder& responder() { return responder_; }

    // Returns the link that it came by, or null if it was ignored.
    Link* receive(std::uint8_t rail, const MessageBuffer& message, std::size_t size, Seconds time);

    // The provider is done with a message.
    void sent(const Flight& flight) {
        flight.cargo == Flight::Cargo::batch ? sender_.sent(flight) : responder_.sent(flight);
    }

    void answer(Urgency at_least) {
        responder_.send_replies();
        greeter_.send();
        courier_.send_receipts(at_least);
    }

    [[nodiscard]] bool has_unsent() const {
        return courier_.owes_any() || sender_.has_unsent() || responder_.has_unsent() || greeter_.has_unsent();
    }

    // False while the sender's card is on its way.
    bool can_answer(const MessageHeader& header, std::size_t size) {
        const auto pe = static_cast<int>(header.source);
        return peers_.find(pe, header.worker) || !is_of_job(header, size) || peers_.is_at_hand(pe);
    }

private:
    [[nodiscard]] bool is_of_job(const MessageHeader& header, std::size_t size) const {
        return size >= sizeof header && header.token == job_.card.token &&
               header.source < static_cast<unsigned>(job_.pes) && header.worker < max_workers;
    }

    const Job& job_;
    Peers& peers_;
    BatchServer server_;
    Courier courier_;
    Greeter greeter_;
    Sender sender_;
    Responder responder_;
    bool warned_of_stranger_ = false;
};

}  // namespace railshmem

// The header of every message. The records of a batch, the data of a reply, a notice or the name of an endpoint follow
// it.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

namespace railshmem {

enum class MessageKind : std::uint8_t { batch, reply, receipts, probe, echo, notice, padding };

// When the sender of a batch wants to hear that it was applied. A receipt that rides on another message is free.
enum class Urgency : std::uint8_t {
    lazy,  // within a millisecond or so
    soon,  // when the target next polls, having found nothing to say in return
    now,
};

// A worker numbers its batches to each hop from 1, and sends none that is this far beyond the oldest unanswered one.
constexpr unsigned credits = 32;

// What became of the latest batches from one hop. Bit n stands for number `newest` - n. Each message repeats which were
// applied, so a receipt that is lost is made good by the next.
struct Receipts {
    std::uint64_t newest;
    std::uint32_t applied;
    std::uint32_t refused;  // to be sent again

    void note(std::uint64_t number, bool was_applied) {
        if (number > newest) {
            for (std::uint32_t* bits : {&applied, &refused})
                *bits = number - newest < credits ? *bits << (number - newest) : 0;
            newest = number;
        }
        if (newest - number < credits) (was_applied ? applied : refused) |= 1U << (newest - number);
    }
};

struct MessageHeader {
    std::uint64_t token;  // the receiver's secret, known only within the job
    std::uint32_t source;
    std::uint8_t worker;
    std::uint8_t rail;
    MessageKind kind;
    Urgency urgency : 2;
    bool is_relayed : 1;   // the batch is for the receiver's whole island, or this is the reply to such a one
    bool is_oldest : 1;    // all earlier batches to its hop have been answered
    std::uint64_t number;  // of this batch, or of the one that this reply answers
    std::uint64_t stamp;   // grows with each message and transfer of the worker
    std::uint64_t after;   // the number of a batch that must be applied first, or 0
    std::uint64_t floor;   // the source has the replies to all its direct batches below this
    std::array<Receipts, 2> receipts;  // for the receiver's direct batches, and for its relayed ones
};

struct alignas(16) MessageBuffer {
    static constexpr std::size_t size = 32 << 10;

    MessageHeader header;
    std::array<std::byte, size - sizeof(MessageHeader)> payload;
};

}  // namespace railshmem

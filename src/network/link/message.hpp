// What travels in a message: a header, and then the records of a batch, the data of a reply, or a few words.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

#include "base/containers.hpp"
#include "network/tuning.hpp"

namespace railshmem {

enum class MessageKind : std::uint8_t {
    padding,  // all zeros, to show that large messages pass
    batch,
    reply,
    acknowledgement,  // nothing but the header
    refusal,          // the batch is to be sent again
    probe,
    echo,
    hello,  // where a rail has no connections, these two carry the handshake
    welcome,
    cut,     // close your end of a link
    landed,  // it is closed, and so many of your writes had landed
    keys_wanted,
    keys,  // of the extra heaps
};

// When the sender of a batch wants to hear that it was applied. An acknowledgement that rides on a message is free.
enum class Urgency : std::uint8_t {
    lazy,  // within a tick or so
    soon,  // when the target next polls, having found nothing to say in return
    now,
};

// Which of the latest batches from one worker were applied: its direct ones, and its relayed ones. Bit n stands for
// number `newest` - n. Every message repeats them, so one that is lost is made good by the next.
struct Acknowledgements {
    std::array<std::uint64_t, 2> newest;
    std::array<std::uint32_t, 2> applied;

    void add(bool is_relayed, std::uint64_t number) {
        std::uint64_t& top = newest[is_relayed];
        std::uint32_t& bits = applied[is_relayed];
        if (number > top) {
            bits = number - top < tuning::credits ? bits << (number - top) : 0;
            top = number;
        }
        if (top - number < tuning::credits) bits |= 1U << (top - number);
    }
};

struct MessageHeader {
    std::uint64_t token;  // the receiver's secret, known only within the job
    std::uint32_t link;   // the receiver's id for it
    MessageKind kind;
    Urgency urgency : 7;
    bool is_relayed : 1;   // the batch is for the receiver's whole node, or this answers such a one
    std::int8_t after;     // how far back the batch lies that must be applied first, or 0
    std::uint8_t behind;   // how far back the sender's oldest unanswered batch lies
    std::uint64_t number;  // of this batch, or of the one that this answers
    Acknowledgements acknowledgements;
};

template <std::size_t size>
struct Message {
    MessageHeader header;
    std::array<std::byte, size - sizeof(MessageHeader)> payload;
};

// It needs no buffer, so that no shortage of those can hold it up.
using ShortMessage = Message<256>;

// It goes back to its pool when the last user lets go, which may be the provider.
struct alignas(16) Buffer {
    // `account` counts the buffers that one peer ties up.
    static Buffer* take(Pool<Buffer>& pool, unsigned& account) {
        Buffer* buffer = pool.take();
        buffer->pool = &pool;
        buffer->account = &++account;
        buffer->users = 1;
        return buffer;
    }
    void release() {
        if (--users > 0) return;
        --*account;
        pool->give_back(this);
    }

    Pool<Buffer>* pool;
    unsigned* account;
    unsigned users;
    alignas(16) Message<32 << 10> message;
};

}  // namespace railshmem

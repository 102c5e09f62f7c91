// The route to other hosts. One lock guards all of it; no thread keeps the lock while it waits.
//
//     issue.cpp      turns calls into operations, batched or native, and waits for them
//     transmit.cpp   sends operations as order, the policy and the windows allow, and books their completion
//     receive.cpp    applies the batches of other PEs and answers them
//     progress.cpp   polls the rails, and notices failures and stalls
//     network.cpp    opens and closes it all
#pragma once

#include <poll.h>

#include <list>
#include <mutex>

#include "base/descriptor.hpp"
#include "base/spin_lock.hpp"
#include "network/rails.hpp"

namespace railshmem {

class Network {
public:
    struct Place {
        int pe;
        int pes;
        int local_rank;
    };

    // Blocks of `size` bytes, whose starts lie the given numbers of bytes apart.
    struct Blocks {
        std::size_t size;
        std::size_t count = 1;
        std::ptrdiff_t local_stride = 0;
        std::ptrdiff_t remote_stride = 0;
    };

    // Whether a call returns only when its local buffer is done with, or leaves that to a quiet.
    enum class Wait : bool { no, yes };

    // Opens the rails. Nothing may be sent or polled before all cards are in the directory. Throws Error.
    Network(const Settings& settings, const Selection& selection, const std::vector<NicRole>& roles, Place place,
            const Segments& segments, const Directory& directory);

    [[nodiscard]] const Card& card() const { return card_; }

    // Whether atomics are not coherent with the CPU's, so that even those on this host must go through a NIC.
    [[nodiscard]] bool has_one_actor() const { return one_actor_; }

    Channel* open_channel(bool carries_notes = false);
    void close_channel(Channel* channel);

    void put(Channel& channel, int pe, Location to, const void* source, std::size_t size, Wait wait);
    void get(Channel& channel, int pe, void* destination, Location from, std::size_t size, Wait wait);
    void put_blocks(Channel& channel, int pe, Location to, const std::byte* source, const Blocks& blocks);
    void get_blocks(Channel& channel, int pe, std::byte* destination, Location from, const Blocks& blocks);
    // Fetches the old value unless `result` is null.
    void atomic(Channel& channel, int pe, Location target, const Atomic& atomic, void* result, Wait wait);
    // On a channel for notes, the target's CPU applies both, whatever the provider and the settings.
    void put_signal(Channel& channel, int pe, Location to, const void* source, std::size_t size, Location signal,
                    const Atomic& update, Wait wait);

    static void fence(Channel& channel) { channel.fences.fetch_add(1, std::memory_order_relaxed); }
    // Waits for what was issued before the call: to one PE, or to all if `pe` is negative.
    void quiet(Channel& channel, int pe = -1);
    void quiet_all_channels();

    // Sends what waits in open batches.
    void flush();
    // Flushes and polls once. Returns whether anything happened.
    bool progress();

    // Serves the rails until `done`, which looks at memory that other PEs write.
    template <class Done, class Describe>
    void wait_for_memory(const Done& done, const Describe& describe, bool is_for_program) {
        Lock lock(lock_);
        if (is_for_program) quiet_expected_ = false;
        wait(lock, done, describe);
    }

    // For the progress thread.
    struct Sleep {
        Seconds limit = 0;
        nfds_t count = 0;
        std::array<pollfd, max_rails + 1> descriptors{};

        void watch(int descriptor) { descriptors[count++] = {descriptor, POLLIN, 0}; }
    };
    // Does what the program has left undone, and says how to sleep until there may be more.
    Sleep serve();
    void wake_progress_thread() const;
    // Returns whether a descriptor ended the sleep.
    static bool sleep(Sleep& sleep);

    // For start-up. An echo of the probe marks our rail as good.
    void send_probe(int pe, RailPair rails);
    [[nodiscard]] RailSet good_rails() const { return good_rails_; }
    void end_probes(RailSet bad);
    void connect_to_all();

    // From here on other PEs may vanish, so failures are no longer reported.
    void expect_failures() { expecting_failures_ = true; }

    struct RailTotals {
        Traffic traffic;
        std::uint64_t native_puts;
        std::uint64_t native_gets;
        bool retired;
    };
    std::vector<RailTotals> totals();
    Channel::Counts counts(const Channel& channel);
    std::uint64_t applied_batches();

private:
    using Lock = std::unique_lock<SpinLock>;
    using Ticket = std::pair<const Operation*, std::uint64_t>;

    static constexpr Seconds tick = 1e-3;
    static constexpr Seconds long_sleep = 0.1;
    // No one target gets all of a pool, so a target that has stopped does not hold up the others.
    static constexpr unsigned operations_per_stream = 256;
    static constexpr unsigned buffers_per_stream = 32;

    // A message to send back on the link that another came by.
    struct Answer {
        int pe;
        RailPair rails;
        MessageKind kind;
        std::uint32_t batch = 0;
        std::size_t size = 0;
        MessageBuffer* buffer = nullptr;
        std::vector<std::byte> overflow{};  // holds the data while no buffer is free
    };
    struct Receipt {
        int pe;
        RailPair rails;
        Urgency urgency;
        std::uint32_t batch;
    };

    // issue.cpp
    [[nodiscard]] bool batches(const Channel& channel) const;
    [[nodiscard]] bool is_copied(std::size_t size, Wait wait) const;
    Stream& batch_with_room(Lock& lock, Channel& channel, int pe, Location location, BatchWriter::Cost cost);
    Stream& start_batch(Lock& lock, Channel& channel, int pe, Location location);
    Operation& start_operation(Lock& lock, Channel& channel, int pe, Location location, Form form, bool needs_buffer);
    Operation& start_native_atomic(Lock& lock, Channel& channel, int pe, Location target, const Atomic& atomic,
                                   void* result);
    void check_reach(const Peer& peer, Location location) const;
    void launch_if_idle(Channel& channel, int pe);
    Ticket issue_put(Lock& lock, Channel& channel, int pe, Location to, const void* source, std::size_t size,
                     Wait wait);
    Ticket issue_get(Lock& lock, Channel& channel, int pe, void* destination, Location from, std::size_t size);
    Ticket issue_atomic(Lock& lock, Channel& channel, int pe, Location target, const Atomic& atomic, void* result);
    void issue_signal(Lock& lock, Channel& channel, int pe, Location target, const Atomic& update);
    static Ticket extend(Channel& channel, int pe, Form form, const void* local, Location remote, std::size_t size);
    Ticket launch(Operation& operation);
    void await(Lock& lock, Ticket ticket);
    void await_channel(Lock& lock, Channel& channel, int pe, std::uint64_t from = 0);

    // transmit.cpp
    void close_batches();
    void advance(Stream& stream);
    void dequeue(Operation& operation);
    bool send_piece(Stream& stream, Operation& operation);
    long post_batch(OpenRail& rail, const Link& link, Operation& operation, Flight& flight);
    long post_native(OpenRail& rail, const Link& link, Operation& operation, Flight& flight);
    [[nodiscard]] Urgency urgency_of(const Stream& stream) const;
    [[nodiscard]] std::uint32_t number_of(const Operation& batch) const;
    [[nodiscard]] bool needs_bounce(const Operation& operation) const;
    void release(OpenRail& rail, Flight& flight);
    void complete(OpenRail& rail, Flight& flight);
    void batch_applied(int pe, std::uint32_t number, std::span<const std::byte> reply);
    void delivered(Operation& operation, const Piece& piece);
    void settle(Operation& operation);

    // receive.cpp
    void post_inboxes(OpenRail& rail);
    void receive(std::uint8_t rail, const MessageBuffer& message, std::size_t size);
    void apply(const MessageHeader& header, RailPair rails, std::span<const std::byte> payload);
    long send_message(OpenRail& rail, const Peer& peer, const Link& link, MessageBuffer& message, std::size_t size,
                      Flight& flight);
    bool try_answer(Answer& answer);
    void send_answers(Urgency at_least);

    // progress.cpp
    bool poll();
    bool poll_rail(std::size_t index);
    void handle_failure(std::size_t index);
    void report_failure(std::size_t rail, int pe, const std::string& reason) const;
    [[nodiscard]] bool check_post(long status, std::size_t rail, int pe) const;
    void check_stalls(Seconds elapsed);
    void note_activity();
    void prepare_sleep(Sleep& sleep, Seconds limit);
    void pause(Lock& lock, Backoff& backoff);
    [[nodiscard]] std::string describe(const Stream& stream) const;

    template <class Done, class Describe>
    void wait(Lock& lock, const Done& done, const Describe& describe) {
        if (done()) return;
        close_batches();
        note_activity();
        ++waiting_threads_;
        for (Backoff backoff(256);;) {
            if (poll()) backoff.restart();
            if (done()) break;
            backoff.report_stall(describe);
            pause(lock, backoff);
            if (done()) break;
        }
        --waiting_threads_;
        note_activity();
    }

    SpinLock lock_;
    const Provider& provider_;
    const Segments segments_;
    const Place place_;
    const Batching batching_;
    const bool batches_by_default_;
    const std::size_t stripe_size_;
    const std::size_t max_transfer_;
    const std::size_t payload_limit_;
    const Seconds timeout_;

    Pool<Operation> operations_{2048};
    Pool<Stream> streams_{2048};
    Pool<MessageBuffer> buffers_{256};
    // For answers and bounces. These come back without the target's help, so waiting for one cannot deadlock.
    Pool<MessageBuffer> transit_buffers_{64};
    Card card_;
    Rails rails_;
    const bool one_actor_;
    Peers peers_;
    Balancer balancer_;

    std::list<Channel> channels_;
    List<Stream, &Stream::in_active> active_;
    List<Stream, &Stream::in_backlog> backlog_;  // the streams whose queue is not empty
    std::vector<Answer> answers_;
    std::vector<Receipt> receipts_;
    Urgency most_urgent_receipt_ = Urgency::lazy;
    std::uint64_t last_ticket_ = 0;
    std::uint64_t applied_batches_ = 0;
    // Whether the program last blocked in a quiet. If so it probably will again, and wants receipts at once.
    bool quiet_expected_ = true;

    Seconds time_ = now();  // as of the last poll or send
    Seconds last_tick_ = time_;
    std::size_t next_rail_ = 0;
    std::atomic<RailSet> good_rails_ = 0;
    bool probing_ = true;
    bool warned_of_stranger_ = false;
    std::atomic<bool> expecting_failures_ = false;

    Descriptor alarm_;  // wakes the progress thread
    unsigned waiting_threads_ = 0;
    bool program_active_ = false;  // since the progress thread last looked
    bool thread_asleep_ = false;   // for longer than a tick
    Seconds last_served_ = 0;
};

}  // namespace railshmem

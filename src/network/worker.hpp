// Endpoints on every rail, with all the parts that drive them: the unit of locking and of polling. Its lock guards all
// of it, and nothing in it waits.
#pragma once

#include <mutex>

#include "base/spin_lock.hpp"
#include "network/attendance.hpp"
#include "network/conversation.hpp"
#include "network/dispatcher.hpp"
#include "network/issuer.hpp"
#include "network/recovery/medic.hpp"
#include "network/watchdog.hpp"

namespace railshmem {

class alignas(64) Worker {
public:
    using Lock = std::unique_lock<SpinLock>;

    // How often open batches, lazy receipts and refused batches are seen to.
    static constexpr Seconds tick = 1e-3;

    // Throws Error.
    Worker(unsigned number, const Job& job, const Setup& setup, const Neighbourhood& neighbourhood,
           const Failures& failures, const Alarm& alarm);
    Worker(const Worker&) = delete;
    Worker& operator=(const Worker&) = delete;
    ~Worker() { ports_.close(); }

    SpinLock& mutex() { return lock_; }
    Issuer& issuer() { return issuer_; }
    Streams& streams() { return streams_; }
    Volleys& volleys() { return volleys_; }
    Dispatcher& dispatcher() { return dispatcher_; }
    Messenger& messenger() { return messenger_; }
    Peers& peers() { return peers_; }
    Ports& ports() { return ports_; }
    Attendance& attendance() { return attendance_; }
    Conversation& conversation() { return conversation_; }
    [[nodiscard]] const Watchdog& watchdog() const { return watchdog_; }
    [[nodiscard]] const Medic& medic() const { return medic_; }

    // Sends what the issuer has left to send.
    void issued();
    // The program's calls that have gone into batches so far.
    [[nodiscard]] std::uint64_t calls() const;

    // For a wait until the channel's present operations have finished.
    void prepare_finish(Channel& channel);
    // Sends the channel's open batches.
    void flush(Channel& channel);
    // Sends those that this thread opened, on any channel. `is_paced`: only as often as a signal may leave at once.
    void flush_own(bool is_paced);

    // Returns whether anything happened.
    bool poll(Urgency least_answered = Urgency::soon);
    // Polls for a program that will not stay, and goes on while a stream comes in.
    bool poll_in_passing();

    [[nodiscard]] Seconds last_poll() const { return time_; }
    [[nodiscard]] Seconds next_tick() const { return ticked_ + tick; }
    [[nodiscard]] bool needs_timer() const;
    [[nodiscard]] bool is_idle() const { return streams_.active().empty() && !messenger_.has_unsent(); }

private:
    friend Ports;
    void news() { time_ = now(); }
    bool completed(Flight& flight) {
        if (flight.cargo != Flight::Cargo::shot) return completed_in_full(flight);
        volleys_.completed(flight);
        return true;
    }
    bool completed_in_full(Flight& flight);
    void transferred(const Flight& flight);
    bool received(std::uint8_t rail, const MessageBuffer& message, std::size_t size);
    void failed(Flight& flight, const std::string& reason);
    void on_tick();

    SpinLock lock_;
    const unsigned number_;
    const Failures& failures_;
    Ports ports_;
    Peers peers_;
    Pool<MessageBuffer> buffers_;
    Streams streams_;
    Balancer balancer_;
    Messenger messenger_;
    Flusher flusher_;
    Volleys volleys_;
    Conversation conversation_;
    Issuer issuer_;
    NativeEngine engine_;
    Dispatcher dispatcher_;
    Watchdog watchdog_;
    Medic medic_;
    Attendance attendance_;
    Seconds time_ = now();  // as of the last poll
    Seconds ticked_ = time_;
    bool has_bulk_ = false;  // came in the last poll
};

}  // namespace railshmem

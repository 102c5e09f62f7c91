// The network route's constants, each with its reason. Times of failover derive from SHMEM_OFI_FAILOVER instead.
#pragma once

#include <cstddef>

#include "base/clock.hpp"

namespace railshmem::tuning {

// Batches.

// A worker sends no batch this far beyond the oldest unanswered one. One word of bits acknowledges them all.
constexpr unsigned credits = 32;
// Above this, copying into and out of a message costs more than an operation of its own.
constexpr std::size_t largest_record = 8 << 10;
// So few calls in a round trip are no stream, and their batch need not wait for more.
constexpr unsigned sparse_calls = 4;
// Signals and fenced records that leave at once, between two waits. A run of them has to share messages.
constexpr unsigned prompt_signals = 4;
// With more open batches than this, each waits for as many ticks as there are such groups, so long as it grows. A PE
// would otherwise send a message to every node in every tick. On TCP these take a tenth of a tick.
constexpr unsigned batches_per_tick = 8;
// A refused batch waits so long, and twice as long each time, up to 50 ms.
constexpr Seconds first_resend = 1e-4;
constexpr unsigned resend_doublings = 9;

// Streams.

// What one stream may hold, so that a flood leaves the pools to others.
constexpr unsigned requests_per_stream = 256;
constexpr unsigned buffers_per_stream = 32;
// Small native operations that follow one choice of the policy. A choice costs as much as several of them.
constexpr unsigned longest_run = 64;
// A run reserves its room in the rail's queue, so a stream's first is short, and the next longer if it fills up.
constexpr unsigned shortest_run = 4;
// A write that waits for a flush holds a request, so a stream that nobody waits for is flushed after so many.
constexpr unsigned writes_per_flush = 64;
// Refused streams and unsent messages that one poll tries again, so that its cost does not grow with silent peers.
constexpr unsigned retries_per_poll = 4;

// Links.

// A smaller load takes a round trip, whatever the link's rate.
constexpr std::size_t smallest_bulk = 4096;
// A window starts at four stripes, and can fill 1 Tbit/s over a few milliseconds.
constexpr std::size_t smallest_window = 512 << 10;
constexpr std::size_t largest_window = 1 << 30;
// A rate is that of the last few of these.
constexpr Seconds rate_memory = 0.02;
// Small operations to a peer before one tries another link. A peer that gets few is not worth more connections.
constexpr unsigned operations_per_trial = 32;
// The link in use is warm in every cache and is polled first, so another must be this much quicker.
constexpr double clearly_quicker = 0.7;
// A connection that failed to come about is tried again after this, and twice as long each time up to the second.
constexpr Seconds first_reconnect = 2.5e-4;
constexpr Seconds slowest_reconnect = 0.1;
// The kernel repeats a request to connect ever less often, so a new one is made after this, or twice the silence.
constexpr Seconds connect_time = 2;
// A peer that has not told the key of an extra heap is asked again after this.
constexpr Seconds key_retry = 0.02;
// A NIC does not tell when it has returned all that a connection held, so the close comes so long after the shutdown.
constexpr Seconds nic_linger = 0.02;

// Failover.

// The silence that a link is allowed is this many rounds. After the first two, all links to its peer are probed.
constexpr unsigned rounds = 8;
constexpr unsigned rounds_before_probing = 2;
// Failed links that are tried at once, while their peers have others.
constexpr unsigned most_trials = 8;
// A link has failed if it breaks so often with nothing delivered between, and a request if the provider faults it so.
constexpr unsigned most_breaks = 8;
// A link is set aside if its siblings deliver so many times as much, for so many rounds.
constexpr double slow_ratio = 5;
constexpr unsigned slow_rounds = 3;

// Lost hosts.

// While a PE waits, its host calls the next so often.
constexpr Seconds call_period = 0.5;
// A host that may be the lost one itself ends the job so much later than another would, and a stream toward a silent
// peer later still. One message is enough, and a launcher may take a second to end the job.
constexpr Seconds lost_host_delay = 2.25;
constexpr Seconds silent_peer_delay = 4;
// A message of this size is beyond the smallest MTU.
constexpr std::size_t smallest_mtu = 576;

// Polling.

// How often open batches, lazy acknowledgements, connections and timeouts are seen to.
constexpr Seconds tick = 1e-3;
// Polls that may all find something before the clock is read.
constexpr unsigned polls_per_clock = 16;
// A worker that has been idle for longer than any round trip looks for new connections this often.
constexpr Seconds event_period = 1e-4;
// While a connection is being made, every idle poll looks for it, for so long.
constexpr Seconds eager_period = 5e-3;
// Polling a rail of sockets is a system call, so with many rails one call looks at the quiet ones this often, and in
// each poll for a while after it has found something.
constexpr Seconds sweep_period = 5e-6;
constexpr Seconds alert_period = 2e-4;
// The progress thread's naps: the least that is worth a wake-up, the longest where hundreds of threads share few
// cores, and its sleep when nothing is due.
constexpr Seconds shortest_nap = 5e-5;
constexpr Seconds longest_crowded_nap = 2e-2;
constexpr Seconds long_sleep = 0.1;
// A batch that the thread finds so long after the program's last poll was left lying, and it watches for so many looks.
constexpr Seconds left_lying = 1e-4;
constexpr unsigned looks_of_grace = 4;

}  // namespace railshmem::tuning

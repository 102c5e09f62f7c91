// Simulated jobs that each measure one thing, on the virtual clock. They print it, and fail if it is not good enough.
#pragma once

#include <cstddef>
#include <cstdint>

namespace simulator {

void long_link();
void slow_peer();
void overlap();
void flushes();
void waiting_thread();
void mute_link();
void crowded_probes();
void crossed_questions();
void stuck_queues();
void shut_out_link();
void lost_welcome();
void held_buffers();
void lost_batch();
void bystander();
void dead_nic();
void firewall();
void long_outage();
void resets();
void long_cut();
void congestion();
void dead_links();
void moved_batches();
void slow_connect();
void early_probe();
void unknown_fate();
void cut_host(std::size_t hosts);
void stopped_host(std::size_t hosts);
void patient_hosts();
void watch_traffic(std::size_t hosts);
void forward_items(std::uint64_t seed);
void mailbox_memory(std::size_t hosts, std::size_t pes_per_host, std::size_t items);
void random_updates(std::size_t hosts, std::size_t pes_per_host, std::size_t updates);

}  // namespace simulator

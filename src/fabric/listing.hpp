// libfabric's many entries, and the list of NICs that they come to.
#pragma once

#include <rdma/fabric.h>

#include <vector>

#include "fabric/nic.hpp"

namespace railshmem {

// What the runtime needs of a provider, and the demands of a provider that it can meet.
constexpr std::uint64_t message_capabilities = FI_MSG | FI_SEND | FI_RECV;
constexpr std::uint64_t rma_capabilities = FI_RMA | FI_READ | FI_WRITE | FI_REMOTE_READ | FI_REMOTE_WRITE;
// FI_ASYNC_IOV binds only vectors of several, which we never post.
constexpr std::uint64_t handled_modes = FI_CONTEXT | FI_CONTEXT2 | FI_ASYNC_IOV | FI_RX_CQ_DATA;
constexpr int handled_memory_modes = FI_MR_LOCAL | FI_MR_VIRT_ADDR | FI_MR_ALLOCATED | FI_MR_PROV_KEY | FI_MR_ENDPOINT;

// All that is known of a host.
struct Listing {
    std::vector<Info> offered;  // lists that fi_getinfo gave for our hints, the most wanted first
    Info everything;            // its list for no hints, if we asked: it only explains what is not offered
    std::vector<HostInterface> interfaces;
    std::uint32_t library_version = 0;
};

// One for each provider, domain and address, in that order.
std::vector<Nic> nics_in(const Listing& listing);

}  // namespace railshmem

// What cxi and efa need beyond libfabric's common interface. Their constants are repeated here, since the headers that
// we are built with may be older than the library that is loaded, and need not have those providers'.
#pragma once

#include <rdma/fi_domain.h>
#include <rdma/fi_endpoint.h>

#include "fabric/providers.hpp"

namespace railshmem {

// Before the domain is opened.
void limit_queues(Dialect dialect, fi_info& info, std::size_t queue_size);

// Before its endpoints are. Returns whether local buffers should now be passed with descriptors.
bool tune_domain(Dialect dialect, fid_domain& domain);

std::uint64_t counter_flags(Dialect dialect);

// Before the endpoint is enabled. Returns whether the provider will set SYNC_MEMOPS on GPU memory, and fail if it
// cannot.
bool tune_endpoint(Dialect dialect, fid_ep& endpoint, const fi_info& info);

// Whether an error that belongs to no operation aborts the process, unless the endpoint has an event queue.
inline bool needs_event_queue(Dialect dialect) { return dialect == Dialect::efa; }

}  // namespace railshmem

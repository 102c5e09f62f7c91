#include "fabric/emulated_reads.hpp"

#include <cstring>

namespace railshmem {
long EmulatedReads::ask(Domain& domain, const Connection& connection, const fi_msg_rma& read) try {
    Domain::Region region = domain.make_region({static_cast<std::byte*>(read.msg_iov->iov_base), read.msg_iov->iov_len},
                                               {}, FI_REMOTE_WRITE, nullptr);
    const ReadRequest request{*read.rma_iov, region.key.base, region.key.key,
                              reinterpret_cast<std::uintptr_t>(read.context)};
    const long status = fi_injectdata(static_cast<fid_ep*>(connection.endpoint), &request, sizeof request,
                                      data_of(RemoteData::read_request, connection.remote_id), 0);
    if (status == 0) registrations_.push_back({read.context, &connection, std::move(region)});
    return status;
} catch (const NicError&) {
    return -FI_ENOMEM;
}

// These providers queue any number of writes. If this one fails, so has the connection, and the read is asked again.
void EmulatedReads::serve(const Domain& domain, const Connection& connection, std::span<const std::byte> request) {
    ReadRequest read{};
    if (request.size() != sizeof read || !connection.endpoint) return;
    std::memcpy(&read, request.data(), sizeof read);
    const Domain::Region* region = domain.exposed_region(read.from.key);
    if (!region) return;
    const std::uint64_t offset = read.from.addr - region->key.base;
    if (offset > region->memory.size() || read.from.len > region->memory.size() - offset) return;
    const iovec here{region->memory.data() + offset, read.from.len};
    const fi_rma_iov there{read.to, read.from.len, read.key};
    const fi_msg_rma answer{&here, nullptr, 1, 0, &there, 1, nullptr, data_of(RemoteData::read_answer, read.context)};
    fi_writemsg(static_cast<fid_ep*>(connection.endpoint), &answer, FI_REMOTE_CQ_DATA);
}

}  // namespace railshmem

#include "endpoint.hpp"

#include <rdma/fi_atomic.h>
#include <rdma/fi_cm.h>
#include <rdma/fi_rma.h>

#include <algorithm>
#include <utility>

namespace strict {
namespace {

Buffer buffer_of(const iovec* pieces, void** descriptors, std::size_t count, std::uint64_t access) {
    require(count == 1, "an operation has ", count, " local buffers, but iov_limit is 1");
    return {static_cast<char*>(pieces->iov_base), pieces->iov_len, descriptors ? *descriptors : nullptr, access};
}

ssize_t receive_message(fid_ep* endpoint, const fi_msg* message, std::uint64_t flags) {
    Operation operation{"fi_recvmsg", message->context, flags};
    operation.result = buffer_of(message->msg_iov, message->desc, message->iov_count, FI_RECV);
    return Endpoint::of(endpoint).receive(std::move(operation));
}

ssize_t send_message(fid_ep* endpoint, const fi_msg* message, std::uint64_t flags) {
    Operation operation{"fi_sendmsg", message->context, flags};
    operation.sources = {buffer_of(message->msg_iov, message->desc, message->iov_count, FI_SEND)};
    operation.request = {.kind = Kind::send, .length = operation.sources[0].length};
    return Endpoint::of(endpoint).transmit(std::move(operation), message->addr);
}

template <Kind kind>
ssize_t transfer(fid_ep* endpoint, const fi_msg_rma* message, std::uint64_t flags) {
    constexpr bool writes = kind == Kind::write;
    Operation operation{writes ? "fi_writemsg" : "fi_readmsg", message->context, flags};
    const Buffer local = buffer_of(message->msg_iov, message->desc, message->iov_count, writes ? FI_WRITE : FI_READ);
    (writes ? operation.sources.emplace_back() : operation.result) = local;
    const fi_rma_iov& remote = *message->rma_iov;
    require(message->rma_iov_count == 1 && remote.len == local.length, operation.call,
            ": it takes one remote buffer, as long as the local one");
    operation.request = {.kind = kind, .key = remote.key, .address = remote.addr, .length = remote.len};
    return Endpoint::of(endpoint).transmit(std::move(operation), message->addr);
}

ssize_t any_atomic(fid_ep* endpoint, const fi_msg_atomic* message, const fi_ioc* compare, void** compare_descriptors,
                   std::size_t compares, fi_ioc* result, void** result_descriptors, std::size_t results,
                   std::uint64_t flags) {
    const char* call = compare ? "fi_compare_atomicmsg" : result ? "fi_fetch_atomicmsg" : "fi_atomicmsg";
    const std::size_t size = atomic_size(message->datatype, message->op,
                                         compare  ? FI_COMPARE_ATOMIC
                                         : result ? FI_FETCH_ATOMIC
                                                  : 0);
    require(size != 0, call, ": fi_query_atomic does not offer this operation on this type");
    require(!result || !profile().charges_for_fetches || !(flags & FI_DELIVERY_COMPLETE), call,
            ": FI_DELIVERY_COMPLETE costs a fetch a second command");
    const fi_rma_ioc& remote = *message->rma_iov;
    require(message->rma_iov_count == 1 && remote.count == 1, call, ": it takes one remote element");
    const auto word = [&](const fi_ioc* elements, void** descriptors, std::size_t count, std::uint64_t access) {
        require(elements->count == 1, call, ": it takes one local element");
        const iovec bytes{elements->addr, size};
        return buffer_of(&bytes, descriptors, count, access);
    };
    Operation operation{call, message->context, flags};
    if (message->op != FI_ATOMIC_READ)
        operation.sources.push_back(word(message->msg_iov, message->desc, message->iov_count, FI_WRITE));
    if (compare) operation.sources.push_back(word(compare, compare_descriptors, compares, FI_WRITE));
    if (result) operation.result = word(result, result_descriptors, results, FI_READ);
    operation.request = {.kind = result ? Kind::fetching_atomic : Kind::atomic,
                         .key = remote.key,
                         .address = remote.addr,
                         .length = size,
                         .atomic = message->op};
    return Endpoint::of(endpoint).transmit(std::move(operation), message->addr);
}

int get_name(fid_t handle, void* out, std::size_t* length) {
    const Endpoint& endpoint = Endpoint::of(handle);
    if (fails("fi_getname")) return -FI_ENOMEM;
    if (!endpoint.wire) return -FI_EOPBADSTATE;
    const sockaddr_in name = endpoint.wire->address().name();
    if (std::exchange(*length, sizeof name) < sizeof name) return -FI_ETOOSMALL;
    std::memcpy(out, &name, sizeof name);
    return 0;
}

// FI_OPT_CUDA_API_PERMITTED and FI_OPT_SHARED_MEMORY_PERMITTED.
int set_option(fid_t handle, int, int name, const void* value, std::size_t size) {
    Endpoint& endpoint = Endpoint::of(handle);
    if (!profile().is_efa || (name != 10 && name != 11)) return -FI_ENOPROTOOPT;
    require(size == sizeof(bool) && !endpoint.wire, "fi_setopt: it takes a bool, before fi_enable");
    if (name == 10 && lacks("p2p")) return -FI_EOPNOTSUPP;
    (name == 10 ? endpoint.may_call_cuda : endpoint.may_share_memory) = *static_cast<const bool*>(value);
    return 0;
}

}  // namespace

std::size_t atomic_size(fi_datatype type, fi_op operation, std::uint64_t flags) {
    const bool updates = operation == FI_ATOMIC_WRITE || operation == FI_SUM || operation == FI_BAND ||
                         operation == FI_BOR || operation == FI_BXOR;
    const bool offered = flags & FI_COMPARE_ATOMIC
                             ? operation == FI_CSWAP
                             : updates || (flags & FI_FETCH_ATOMIC && operation == FI_ATOMIC_READ);
    if (!offered || profile().atomics == Atomics::none) return 0;
    return type == FI_UINT32 ? 4 : type == FI_UINT64 ? 8 : 0;
}

Endpoint::Endpoint(Domain& parent, const fi_info& chosen, void* context)
    : Object(FI_CLASS_EP, context), domain(parent), info(fi_dupinfo(&chosen)) {
    ops = table_of<fi_ops_ep>([](fi_ops_ep& calls) {
        calls.getopt = [](fid_t, int, int, void*, std::size_t*) { return -FI_ENOPROTOOPT; };
        calls.setopt = set_option;
    });
    cm = table_of<fi_ops_cm>([](fi_ops_cm& calls) { calls.getname = get_name; });
    msg = table_of<fi_ops_msg>([](fi_ops_msg& calls) {
        calls.recvmsg = receive_message;
        calls.sendmsg = send_message;
    });
    rma = table_of<fi_ops_rma>([](fi_ops_rma& calls) {
        calls.writemsg = transfer<Kind::write>;
        calls.readmsg = transfer<Kind::read>;
    });
    atomic = table_of<fi_ops_atomic>([](fi_ops_atomic& calls) {
        calls.compwritemsg = any_atomic;
        calls.readwritemsg = [](fid_ep* self, const fi_msg_atomic* message, fi_ioc* result, void** descriptors,
                                std::size_t count, std::uint64_t flags) {
            return any_atomic(self, message, nullptr, nullptr, 0, result, descriptors, count, flags);
        };
        calls.writemsg = [](fid_ep* self, const fi_msg_atomic* message, std::uint64_t flags) {
            return any_atomic(self, message, nullptr, nullptr, 0, nullptr, nullptr, 0, flags);
        };
    });
}

Endpoint::~Endpoint() {
    const std::lock_guard lock(domain->mutex);
    std::erase(domain->endpoints, this);
    for (Arrival& arrival : arrivals_)
        if (profile().acknowledges_early && arrival.header.kind == Kind::write)
            while (!write(arrival)) arrival.delay = {};
    clear_bus();
    domain->write_back();
    for (const auto& [number, operation] : operations_) domain->contexts.erase(operation.context);
    for (const Operation& operation : receives_) domain->contexts.erase(operation.context);
}

bool Endpoint::receives_into(const Region& region) const {
    return std::any_of(receives_.begin(), receives_.end(),
                       [&](const Operation& receive) { return receive.result.descriptor == region.mem_desc; });
}

int Endpoint::bind(struct fid& other, std::uint64_t flags) {
    const std::lock_guard lock(domain->mutex);
    if (fails("fi_ep_bind")) return -FI_ENOMEM;
    require(!wire, "fi_ep_bind: the endpoint is already enabled");
    const auto attach = [&]<class Used>(Use<Used>& use) {
        use.bind(Used::of(&other));
        require(use->domain.get() == domain.get(), "fi_ep_bind: the ", Used::noun, " belongs to another domain");
    };
    if (other.fclass == FI_CLASS_AV) {
        attach(vector_);
    } else if (other.fclass == FI_CLASS_EQ) {
        events_.bind(EventQueue::of(&other));
    } else if (other.fclass == FI_CLASS_CQ) {
        if (flags & FI_TRANSMIT) attach(transmit_queue_);
        if (flags & FI_RECV) attach(receive_queue_);
        if (flags & FI_TRANSMIT) selective_ = (flags & FI_SELECTIVE_COMPLETION) != 0;
    } else if (other.fclass == FI_CLASS_CNTR && (flags & ~(FI_WRITE | FI_READ)) == 0) {
        if (flags & FI_WRITE) attach(write_counter_);
        if (flags & FI_READ) attach(read_counter_);
    } else {
        return -FI_ENOSYS;
    }
    return 0;
}

int Endpoint::enable() {
    const std::lock_guard lock(domain->mutex);
    if (fails("fi_enable")) return -FI_ENOMEM;
    if (!can_enable()) return -FI_EINVAL;
    require(!profile().is_efa || !may_share_memory, "fi_enable: efa would open an endpoint of shm beside this one");
    require(!profile().is_efa || info->rx_attr->size <= 2048,
            "fi_enable: efa pins a packet for each entry of the queue");
    if (!vector_) return -FI_ENOAV;
    if (!transmit_queue_ || !receive_queue_) return -FI_ENOCQ;
    wire = std::make_unique<Wire>(*info);
    domain->endpoints.push_back(this);
    return 0;
}

}  // namespace strict

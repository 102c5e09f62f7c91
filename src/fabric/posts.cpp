// What a rail sends. Whatever has a completion uses a *msg call, since providers disagree about the default flags of
// the short forms.
#include <rdma/fi_atomic.h>
#include <rdma/fi_rma.h>

#include "base/sanitizer.hpp"
#include "fabric/rail_parts.hpp"

namespace railshmem {
namespace {

constexpr std::uint64_t until_delivered = FI_COMPLETION | FI_DELIVERY_COMPLETE;

// In the order of AtomicOp.
constexpr std::array fabric_ops{FI_ATOMIC_READ, FI_ATOMIC_WRITE, FI_SUM, FI_BAND, FI_BOR, FI_BXOR, FI_CSWAP};

struct Description {
    fi_msg_rma message;
    iovec here;
    ReadRequest request;  // its `from` is the remote bytes of any operation
    void* descriptor;
    fid_ep* endpoint;
    std::uint64_t write_flags;
    decltype(fi_ops_rma::writemsg) write;

    // Where reads are emulated.
    void* emulation;  // the rail's parts
    Connection* connection;
    std::uint64_t request_data;  // 0 unless the local bytes are registered
    std::uint64_t to_address;    // added to a local address

    // On a datagram endpoint.
    fi_msg_atomic atomic;
    fi_rma_ioc word;
    fi_ioc operand;
    fi_ioc result;
};
static_assert(sizeof(Description) <= sizeof(RemoteRegion));

Description& description_of(RemoteRegion& region) { return *std::launder(reinterpret_cast<Description*>(&region)); }

Description& fill(RemoteRegion& region, const void* local, std::size_t size, std::uint64_t address, void* context) {
    Description& described = description_of(region);
    described.here = {const_cast<void*>(local), size};
    described.request.from.addr = address;
    described.request.from.len = size;
    described.message.context = context;
    return described;
}

Description& fill(RemoteRegion& region, AtomicOp op, std::uint8_t size, std::uint64_t target, AtomicWords& words,
                  void* context) {
    Description& described = description_of(region);
    described.operand.addr = &words.operand;
    described.result.addr = &words.result;
    described.word.addr = target;
    described.atomic.datatype = size == 8 ? FI_UINT64 : FI_UINT32;
    described.atomic.op = fabric_ops[static_cast<std::size_t>(op)];
    described.atomic.context = context;
    return described;
}

// Delivery is the default here. Asking for it costs cxi a second command.
long fetch(Description& described) {
    return fi_fetch_atomicmsg(described.endpoint, &described.atomic, &described.result, &described.descriptor, 1,
                              FI_COMPLETION);
}

[[gnu::noinline]] long compare_and_swap(Description& described, AtomicWords& words) {
    const fi_ioc expected{&words.expected, 1};
    return fi_compare_atomicmsg(described.endpoint, &described.atomic, &expected, &described.descriptor, 1,
                                &described.result, &described.descriptor, 1, FI_COMPLETION);
}

}  // namespace

long Rail::inject(const Connection& connection, const void* message, std::size_t size) {
    return fi_inject(static_cast<fid_ep*>(connection.endpoint), message, size, connection.address);
}

long Rail::send(const Connection& connection, void* message, std::size_t size, PostContext& context) {
    const ForeignLeaks leaks;
    const iovec bytes{message, size};
    void* descriptor = parts_->emulates_reads ? nullptr : descriptor_of(message, size);
    const fi_msg described{&bytes, &descriptor, 1, connection.address, &context, 0};
    return fi_sendmsg(static_cast<fid_ep*>(connection.endpoint), &described, FI_COMPLETION | FI_INJECT_COMPLETE);
}

void Rail::describe(RemoteRegion& region, Connection& connection, std::uint64_t key, void* descriptor) {
    Description& described = *new (&region) Description;
    described.message = {&described.here, &described.descriptor, 1, connection.address, &described.request.from, 1,
                         nullptr,         connection.remote_id};
    described.request.from.key = key;
    described.descriptor = descriptor;
    described.endpoint = static_cast<fid_ep*>(connection.endpoint);
    described.write_flags = until_delivered | (parts_->numbers_writes ? FI_REMOTE_CQ_DATA : 0);
    described.write = described.endpoint->rma->writemsg;
    described.emulation = nullptr;
    described.request_data = 0;
    if (!limits_.can_cut) {
        described.atomic = {
            &described.operand, &described.descriptor, 1, connection.address, &described.word, 1, {}, {}, nullptr, 0};
        described.word = {0, 1, key};
        described.operand.count = described.result.count = 1;
    } else if (parts_->emulates_reads) {
        described.emulation = parts_.get();
        described.connection = &connection;
        if (const auto* local = static_cast<const Domain::Region*>(descriptor)) {
            described.request_data = data_of(RemoteData::read_request, connection.remote_id);
            described.request.key = local->key.key;
            described.to_address = local->key.base - reinterpret_cast<std::uintptr_t>(local->memory.data());
        }
    }
}

void Rail::omit_completions(RemoteRegion& region) const {
    std::uint64_t& flags = description_of(region).write_flags;
    flags = limits_.can_cut ? flags & ~until_delivered : FI_INJECT | FI_DELIVERY_COMPLETE;
}

void Rail::announce_more(RemoteRegion& region, bool has_more) {
    std::uint64_t& flags = description_of(region).write_flags;
    flags = has_more ? flags | FI_MORE : flags & ~FI_MORE;
}

long Rail::write(RemoteRegion& region, const void* from, std::size_t size, std::uint64_t to, PostContext& context) {
    Description& described = fill(region, from, size, to, &context);
    return described.write(described.endpoint, &described.message, described.write_flags);
}

long Rail::write_word(RemoteRegion& region, const void* from, PostContext& context, std::uint64_t to) {
    Description& described = fill(region, from, sizeof(std::uint64_t), to, &context);
    return described.write(described.endpoint, &described.message, described.write_flags);
}

long Rail::read(RemoteRegion& region, void* to, std::uint64_t from, std::size_t size, PostContext& context) {
    if (Description& described = description_of(region); described.request_data != 0) {
        ReadRequest& request = described.request;
        request.from.addr = from;
        request.from.len = size;
        request.to = reinterpret_cast<std::uintptr_t>(to) + described.to_address;
        request.context = reinterpret_cast<std::uintptr_t>(&context);
        return fi_injectdata(described.endpoint, &request, sizeof request, described.request_data, 0);
    }
    Description& described = fill(region, to, size, from, &context);
    if (auto* parts = static_cast<Parts*>(described.emulation))
        return parts->reads.ask(parts->domain, *described.connection, described.message);
    return fi_readmsg(described.endpoint, &described.message, FI_COMPLETION | (described.write_flags & FI_MORE));
}

long Rail::atomic(RemoteRegion& region, AtomicOp op, std::uint8_t size, bool fetches, std::uint64_t target,
                  AtomicWords& words, PostContext& context) {
    Description& described = fill(region, op, size, target, words, &context);
    if (op == AtomicOp::compare_swap) return compare_and_swap(described, words);
    return fetches ? fetch(described) : fi_atomicmsg(described.endpoint, &described.atomic, until_delivered);
}

long Rail::fetch_word(RemoteRegion& region, AtomicWords& words, PostContext& context, std::uint64_t target,
                      AtomicOp op) {
    return fetch(fill(region, op, sizeof words.result, target, words, &context));
}

}  // namespace railshmem

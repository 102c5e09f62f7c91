// Only the *msg calls are used: providers disagree about the default flags of the short forms, and about what a
// counted inject proves.
#include "fabric/rail.hpp"

#include <fcntl.h>
#include <rdma/fi_atomic.h>
#include <rdma/fi_rma.h>
#include <sys/eventfd.h>

#include <algorithm>
#include <array>

#include "base/error.hpp"
#include "base/sanitizer.hpp"
#include "fabric/endpoint.hpp"

namespace railshmem {
namespace {

static_assert(sizeof(PostContext) == sizeof(fi_context2) && Rail::busy == -FI_EAGAIN);
static_assert(sizeof(Completion) == sizeof(fi_cq_msg_entry) &&
              offsetof(Completion, size) == offsetof(fi_cq_msg_entry, len));

constexpr std::uint64_t until_delivered = FI_COMPLETION | FI_DELIVERY_COMPLETE;

// In the order of AtomicOp.
constexpr std::array fabric_ops{FI_ATOMIC_READ, FI_ATOMIC_WRITE, FI_SUM, FI_BAND, FI_BOR, FI_BXOR, FI_CSWAP};

template <class Post>
long post_message(LocalBytes bytes, FabricAddress peer, PostContext& context, Post post) {
    const ForeignLeaks leaks;
    const iovec vector{bytes.data, bytes.size};
    return post(fi_msg{&vector, &bytes.descriptor, 1, peer, &context, 0});
}

template <class Post>
long post_rma(LocalBytes local, RemoteBytes remote, PostContext& context, Post post) {
    const ForeignLeaks leaks;
    const iovec here{local.data, local.size};
    const fi_rma_iov there{remote.address, local.size, remote.key};
    return post(fi_msg_rma{&here, &local.descriptor, 1, remote.peer, &there, 1, &context, 0});
}

struct Aimed {
    fi_msg_rma message;
    iovec here;
    fi_rma_iov there;
    void* descriptor;
    fid_ep* endpoint;
    std::uint64_t flags;
    decltype(fi_ops_rma::writemsg) post;
};
static_assert(sizeof(Aimed) <= sizeof(Aim));

Aimed& described_by(Aim& aim) { return *std::launder(reinterpret_cast<Aimed*>(&aim)); }

Aimed& with_size(Aimed& aimed, std::size_t size) {
    aimed.there.len = aimed.here.iov_len = size;
    return aimed;
}

long post_aimed(Aimed& aimed, void* local, std::uint64_t address, PostContext* context, std::uint64_t more) {
    aimed.here.iov_base = local;
    aimed.there.addr = address;
    aimed.message.context = context;
    return aimed.post(aimed.endpoint, &aimed.message, aimed.flags | more);
}

}  // namespace

Rail::Rail(const Nic& nic, const Provider& provider, std::size_t queue_depth)
    : endpoint_(std::make_unique<Endpoint>(nic, provider, queue_depth)),
      limits_{nic.info->ep_attr->max_msg_size,
              nic.info->rx_attr->size,
              nic.info->tx_attr->size,
              nic.info->tx_attr->inject_size,
              (nic.info->domain_attr->mr_mode & FI_MR_LOCAL) != 0,
              abilities_of(nic).pins_memory,
              nic.address.is_ip() && !(nic.info->domain_attr->mr_mode & FI_MR_ENDPOINT)} {
    if (endpoint_->wakeup_descriptor() < 0) return;
    wakeup_ = Descriptor(fcntl(endpoint_->wakeup_descriptor(), F_DUPFD_CLOEXEC, 0));
    if (wakeup_.get() < 0) throw NicError(nic, concat("cannot watch NIC ", nic.name, ": ", system_error_text()));
}

Rail::~Rail() = default;

std::string Rail::endpoint_name() const { return endpoint_->name(); }

FabricAddress Rail::insert(const std::string& endpoint_name) { return endpoint_->insert(endpoint_name); }

RemoteKey Rail::expose(std::span<std::byte> memory, Residence residence) {
    const RemoteKey key = endpoint_->expose(memory, residence);
    has_descriptors_ |= residence.is_device();
    return key;
}

// Nobody polls it now, so its descriptor might stay readable. One that never is takes its place.
void Rail::shut() {
    endpoint_->shut();
    if (wakeup_.get() >= 0) dup3(Descriptor(eventfd(0, EFD_CLOEXEC)).get(), wakeup_.get(), O_CLOEXEC);
}

std::vector<RemoteKey> Rail::reopen() {
    endpoint_ = endpoint_->successor();
    if (wakeup_.get() >= 0) dup3(endpoint_->wakeup_descriptor(), wakeup_.get(), O_CLOEXEC);
    return endpoint_->keys();
}

void Rail::register_local(std::span<std::byte> memory, Residence residence) {
    if (limits_.needs_local_registration || residence.is_device()) endpoint_->register_local(memory, residence);
    has_descriptors_ |= residence.is_device();
}

void* Rail::descriptor_of(const void* data, std::size_t size) const {
    return has_descriptors_ ? endpoint_->descriptor_of(data, size) : nullptr;
}

bool Rail::has_all_atomics() const {
    if (!abilities_of(endpoint_->nic()).atomics) return false;
    for (const fi_datatype type : {FI_UINT32, FI_UINT64})
        for (const fi_op op : fabric_ops) {
            fi_atomic_attr attributes{};
            const auto has = [&](std::uint64_t form) {
                return fi_query_atomic(endpoint_->domain(), type, op, &attributes, form) == 0;
            };
            if (op == FI_CSWAP ? !has(FI_COMPARE_ATOMIC) : !has(FI_FETCH_ATOMIC) || (op != FI_ATOMIC_READ && !has(0)))
                return false;
        }
    return true;
}

long Rail::receive(LocalBytes buffer, PostContext& context) {
    return post_message(buffer, FI_ADDR_UNSPEC, context,
                        [&](const fi_msg& message) { return fi_recvmsg(endpoint_->get(), &message, FI_COMPLETION); });
}

long Rail::send(LocalBytes message, FabricAddress peer, PostContext& context) {
    return post_message(message, peer, context, [&](const fi_msg& described) {
        return fi_sendmsg(endpoint_->get(), &described, FI_COMPLETION | FI_INJECT_COMPLETE);
    });
}

long Rail::deliver(LocalBytes message, FabricAddress peer, PostContext& context) {
    return post_message(message, peer, context, [&](const fi_msg& described) {
        return fi_sendmsg(endpoint_->get(), &described, until_delivered);
    });
}

long Rail::write(LocalBytes source, RemoteBytes target, PostContext& context) {
    return post_rma(source, target, context, [&](const fi_msg_rma& message) {
        return fi_writemsg(endpoint_->get(), &message, until_delivered);
    });
}

long Rail::read(LocalBytes destination, RemoteBytes source, PostContext& context) {
    return post_rma(destination, source, context,
                    [&](const fi_msg_rma& message) { return fi_readmsg(endpoint_->get(), &message, FI_COMPLETION); });
}

long Rail::atomic(const Atomic& atomic, bool fetches, AtomicWords& words, RemoteBytes target, PostContext& context) {
    const auto set = [&](std::uint64_t& word, std::uint64_t value) {
        const auto narrow = static_cast<std::uint32_t>(value);
        atomic.size == 8 ? std::memcpy(&word, &value, 8) : std::memcpy(&word, &narrow, 4);
    };
    set(words.operand, atomic.operand);
    set(words.expected, atomic.expected);
    void* descriptor = descriptor_of(&words, sizeof words);
    const fi_ioc operand{&words.operand, 1};
    const fi_ioc expected{&words.expected, 1};
    fi_ioc result{&words.result, 1};
    const fi_rma_ioc there{target.address, 1, target.key};
    const fi_msg_atomic message{&operand,
                                &descriptor,
                                1,
                                target.peer,
                                &there,
                                1,
                                atomic.size == 8 ? FI_UINT64 : FI_UINT32,
                                fabric_ops[static_cast<std::size_t>(atomic.op)],
                                &context,
                                0};
    // For one that fetches, delivery is the default. Asking for it costs cxi a second command.
    if (atomic.op == AtomicOp::compare_swap)
        return fi_compare_atomicmsg(endpoint_->get(), &message, &expected, &descriptor, 1, &result, &descriptor, 1,
                                    FI_COMPLETION);
    if (fetches) return fi_fetch_atomicmsg(endpoint_->get(), &message, &result, &descriptor, 1, FI_COMPLETION);
    return fi_atomicmsg(endpoint_->get(), &message, until_delivered);
}

void Rail::aim(Aim& aim, Aim::Mode mode, FabricAddress peer, std::uint64_t key, void* descriptor) {
    constexpr std::array<std::uint64_t, 3> flags{FI_COMPLETION, until_delivered, FI_INJECT | FI_DELIVERY_COMPLETE};
    Aimed& aimed = with_size(*new (&aim) Aimed, sizeof(std::uint64_t));
    aimed.message = {&aimed.here, &aimed.descriptor, 1, peer, &aimed.there, 1, nullptr, 0};
    aimed.there.key = key;
    aimed.descriptor = descriptor;
    aimed.endpoint = endpoint_->get();
    aimed.flags = flags[static_cast<std::size_t>(mode)];
    aimed.post = mode == Aim::Mode::read ? aimed.endpoint->rma->readmsg : aimed.endpoint->rma->writemsg;
}

long Rail::fire(Aim& aim, void* local, std::size_t size, std::uint64_t address, PostContext* context) {
    return post_aimed(with_size(described_by(aim), size), local, address, context, 0);
}

long Rail::fire_word(Aim& aim, void* local, PostContext* context, std::uint64_t address) {
    return post_aimed(described_by(aim), local, address, context, 0);
}

long Rail::fire_with_more(Aim& aim, void* local, std::size_t size, std::uint64_t address, PostContext* context) {
    return post_aimed(with_size(described_by(aim), size), local, address, context, FI_MORE);
}

long Rail::poll(std::span<Completion> completions) {
    const ForeignLeaks leaks;
    const long count = fi_cq_read(endpoint_->queue(), completions.data(), completions.size());
    return count == busy ? 0 : count;
}

Rail::Failure Rail::take_failure() {
    fi_cq_err_entry entry{};
    if (const long status = fi_cq_readerr(endpoint_->queue(), &entry, 0); status < 0)
        return {nullptr, "its completion queue cannot be read"};
    std::array<char, 256> buffer{};
    const char* detail = entry.prov_errno == 0 ? nullptr
                                               : fi_cq_strerror(endpoint_->queue(), entry.prov_errno, entry.err_data,
                                                                buffer.data(), buffer.size());
    return {entry.op_context, concat(error_text(-std::abs(entry.err)), detail ? concat(" (", detail, ')') : "")};
}

std::string Rail::error_text(long status) {
    const auto number = static_cast<int>(-status);
    return number < FI_ERRNO_OFFSET ? system_error_text(number) : fi_strerror(number);
}

bool Rail::is_network_error(long status) {
    constexpr std::array errors{ENETDOWN,   ENETUNREACH,  EHOSTDOWN, EHOSTUNREACH, EADDRNOTAVAIL, ECONNREFUSED,
                                ECONNRESET, ECONNABORTED, ENOTCONN,  ESHUTDOWN,    ETIMEDOUT,     EPIPE};
    return std::find(errors.begin(), errors.end(), -status) != errors.end();
}

int Rail::wakeup_descriptor() const { return wakeup_.get(); }

bool Rail::may_sleep() { return endpoint_->may_sleep(); }

std::uint64_t Rail::completed_puts() { return endpoint_->completed(Endpoint::puts); }
std::uint64_t Rail::completed_gets() { return endpoint_->completed(Endpoint::gets); }

}  // namespace railshmem

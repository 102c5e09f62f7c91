// A rail's opening, memory, connections and polling. Its posts are in posts.cpp.
#include "fabric/rail.hpp"

#include <rdma/fi_atomic.h>
#include <sys/epoll.h>

#include <algorithm>

#include "base/sanitizer.hpp"
#include "base/thread.hpp"
#include "fabric/dialects.hpp"
#include "fabric/rail_parts.hpp"

namespace railshmem {
namespace {

static_assert(sizeof(PostContext) == sizeof(fi_context2) && Rail::busy == -FI_EAGAIN);

// On a NIC each numbered write takes a receive buffer, and a sender that finds none has to wait for a timer.
constexpr std::size_t receives_on_connected_nics = 512;

std::size_t at_most(std::size_t wanted, std::size_t limit) { return limit == 0 ? wanted : std::min(wanted, limit); }

std::size_t usual_receives(const Nic& nic, std::size_t queue_depth) {
    return at_most(std::min<std::size_t>(queue_depth / 2, 16), nic.info->rx_attr->size);
}

std::size_t receives_of(const Nic& nic, const Provider& provider, Rail::Options options) {
    return provider.connects && provider.offloads_rma && options.listens ? receives_on_connected_nics
                                                                         : usual_receives(nic, options.queue_depth);
}

Rail::Limits limits_of(const Nic& nic, const Provider& provider, std::size_t queue_depth) {
    const fi_info& info = *nic.info;
    // Elsewhere an injected message that fails names nobody, or takes an entry of the queue all the same.
    const bool injects = provider.connects && !provider.offloads_rma;
    const std::size_t posts = at_most(queue_depth - usual_receives(nic, queue_depth) + 1, info.tx_attr->size);
    return {.transfer = info.ep_attr->max_msg_size,
            .message = std::min(provider.message_size, info.ep_attr->max_msg_size),
            .inject = injects ? info.tx_attr->inject_size : 0,
            .counted_write = provider.proof == Proof::counter ? info.tx_attr->inject_size : 0,
            .posts = static_cast<unsigned>(std::max<std::size_t>(posts - 1, 1)),
            .needs_local_registration = (info.domain_attr->mr_mode & FI_MR_LOCAL) != 0,
            .pins_memory = abilities_of(nic).pins_memory,
            .can_cut = provider.connects,
            .closes_late = provider.offloads_rma,
            .wakeup = fi_version() < provider.wakeup_since ? Wakeup::queue : provider.wakeup};
}

Descriptor watch_both(const Domain& domain, int first, int second) {
    Descriptor both(epoll_create1(EPOLL_CLOEXEC));
    for (const int watched : {first, second}) {
        epoll_event readable{EPOLLIN, {}};
        domain.check(both.get() >= 0 && epoll_ctl(both.get(), EPOLL_CTL_ADD, watched, &readable) == 0 ? 0 : -errno,
                     "epoll");
    }
    return both;
}

}  // namespace

Rail::Parts::Parts(const Nic& nic, const Provider& provider, Options options, const Limits& limits)
    : numbers_writes(provider.connects && options.expects_cuts),
      emulates_reads(options.expects_cuts && fi_version() < provider.cuts_reads_since),
      has_descriptors(limits.needs_local_registration || emulates_reads),
      buffers(receives_of(nic, provider, options), limits.message),
      // The counters would take a read that is emulated for a put of its target's.
      domain(nic, provider, options.queue_depth + 1 + (provider.connects ? receives_on_connected_nics : 0),
             limits.wakeup, !emulates_reads) {
    wakeup = domain.queue_descriptor();
    has_descriptors |= domain.takes_descriptors();
    if (provider.connects) {
        connections = std::make_unique<Connections>(domain, provider, buffers.unposted.size(), options);
        receiver = connections->receiver();
        if (wakeup >= 0) both_queues = watch_both(domain, wakeup, connections->descriptor());
        wakeup = limits.wakeup == Wakeup::events ? connections->descriptor() : both_queues.get();
        return;
    }
    fi_av_attr table{};
    table.type = FI_AV_TABLE;
    addresses =
        domain.open<fid_av>("fi_av_open", [&](auto out) { return fi_av_open(domain.get(), &table, out, nullptr); });
    if (fi_eq_attr attributes{}; needs_event_queue(provider.dialect))
        errors = domain.open<fid_eq>("fi_eq_open",
                                     [&](auto out) { return fi_eq_open(domain.fabric(), &attributes, out, nullptr); });
    domain.on_free_port(options.ports, [&](fi_info& info) {
        datagram_endpoint = domain.open<fid_ep>(
            "fi_endpoint", [&](auto out) { return fi_endpoint(domain.get(), &info, out, nullptr); });
        receiver = datagram_endpoint.get();
        domain.check(fi_ep_bind(receiver, &addresses->fid, 0), "fi_ep_bind");
        domain.check(domain.bind(*receiver), "fi_ep_bind");
        if (errors) domain.check(fi_ep_bind(receiver, &errors->fid, 0), "fi_ep_bind");
        sets_sync_memops = tune_endpoint(provider.dialect, *receiver, info);
        domain.check(fi_enable(receiver), "fi_enable");
    });
}

// An endpoint cannot close while a region is bound to it.
Rail::Parts::~Parts() {
    if (domain.info().domain_attr->mr_mode & FI_MR_ENDPOINT) domain.close_regions();
}

void Rail::Parts::post_receives(std::size_t message_size) {
    for (; !buffers.unposted.empty(); buffers.unposted.pop_back()) {
        std::byte* const context = buffers.unposted.back();
        const iovec bytes{context + sizeof(PostContext), message_size};
        const fi_msg message{&bytes, &buffers.descriptor, 1, FI_ADDR_UNSPEC, context, 0};
        const long status = fi_recvmsg(receiver, &message, FI_COMPLETION);
        if (status == busy) return;
        if (status != 0) fail("cannot post a receive buffer: ", error_text(status));
    }
}

Rail::Rail(const Nic& nic, const Provider& provider, Options options)
    : limits_(limits_of(nic, provider, options.queue_depth)) {
    const ForeignLeaks leaks;
    const BlockedSignals signals;
    parts_ = std::make_unique<Parts>(nic, provider, options, limits_);
    Parts::ReceiveBuffers& buffers = parts_->buffers;
    if (limits_.needs_local_registration) register_local({buffers.bytes.data(), buffers.size});
    buffers.descriptor = descriptor_of(buffers.bytes.data(), 1);
    parts_->post_receives(limits_.message);
}

Rail::~Rail() = default;

std::string Rail::name() const {
    return parts_->connections ? parts_->connections->name() : parts_->domain.name_of(parts_->receiver->fid);
}

RemoteKey Rail::expose(std::span<std::byte> memory, const Residence& residence) {
    Domain& domain = parts_->domain;
    if (residence.refuses_sync && parts_->sets_sync_memops)
        throw NicError(
            domain.nic(),
            concat("provider ", domain.nic().provider,
                   " needs SYNC_MEMOPS here, which memory from cuMemCreate lacks. Use memory from cudaMalloc."));
    const std::uint64_t access = FI_READ | FI_WRITE | FI_REMOTE_READ | FI_REMOTE_WRITE;
    const RemoteKey key = domain.keep(domain.make_region(memory, residence, access, parts_->receiver)).key;
    parts_->has_descriptors |= residence.is_device();
    return key;
}

void Rail::register_local(std::span<std::byte> memory, const Residence& residence) {
    if (!limits_.needs_local_registration && !parts_->emulates_reads && !parts_->domain.takes_descriptors() &&
        !residence.is_device())
        return;
    const std::uint64_t access =
        FI_READ | FI_WRITE | FI_SEND | FI_RECV | (parts_->emulates_reads ? FI_REMOTE_WRITE : 0);
    parts_->domain.keep(parts_->domain.make_region(memory, residence, access, parts_->receiver));
    parts_->has_descriptors = true;
}

// The providers whose reads are emulated ignore descriptors, so there it is the region itself.
void* Rail::descriptor_of(const void* data, std::size_t size) const {
    const Domain::Region* region = parts_->has_descriptors ? parts_->domain.region_holding(data, size) : nullptr;
    return !region || parts_->emulates_reads ? const_cast<Domain::Region*>(region) : fi_mr_desc(region->handle.get());
}

bool Rail::has_all_atomics() const {
    if (!abilities_of(parts_->domain.nic()).atomics) return false;
    for (const fi_datatype type : {FI_UINT32, FI_UINT64})
        for (const fi_op op : {FI_ATOMIC_READ, FI_ATOMIC_WRITE, FI_SUM, FI_BAND, FI_BOR, FI_BXOR, FI_CSWAP}) {
            fi_atomic_attr attributes{};
            const auto has = [&](std::uint64_t form) {
                return fi_query_atomic(parts_->domain.get(), type, op, &attributes, form) == 0;
            };
            if (op == FI_CSWAP ? !has(FI_COMPARE_ATOMIC) : !has(FI_FETCH_ATOMIC) || (op != FI_ATOMIC_READ && !has(0)))
                return false;
        }
    return true;
}

long Rail::connect(Connection& connection, const std::string& name, const Handshake& handshake, bool may_be_dead) {
    if (parts_->connections) return parts_->connections->connect(connection, name, handshake, may_be_dead);
    const int inserted = fi_av_insert(parts_->addresses.get(), name.data(), 1, &connection.address, 0, nullptr);
    if (inserted != 1) return inserted == 0 ? -FI_EINVAL : inserted;
    connection.endpoint = parts_->receiver;
    return 0;
}

// Only a rail that can cut has events.
long Rail::accept(Connection& connection, const Handshake& handshake) {
    return parts_->connections->accept(connection, handshake);
}
void Rail::reject() { parts_->connections->reject(); }
std::optional<ConnectionEvent> Rail::next_event() { return parts_->connections->next_event(); }
void Rail::shutdown(Connection& connection) { parts_->connections->shutdown(connection); }

void Rail::close(Connection& connection) {
    parts_->connections->close(connection);
    parts_->reads.cancel(connection);
}

Completion Rail::Parts::take_remote_data(const fi_cq_data_entry& entry) {
    const auto kind = static_cast<RemoteData>(entry.data >> remote_data_bits);
    const std::uint64_t value = entry.data & ((1ULL << remote_data_bits) - 1);
    const bool took_buffer = buffers.holds(entry.op_context);
    if (took_buffer) buffers.unposted.push_back(static_cast<std::byte*>(entry.op_context));
    if (kind == RemoteData::read_answer && !took_buffer && emulates_reads) {
        void* const context = reinterpret_cast<void*>(value);  // NOLINT(performance-no-int-to-ptr)
        reads.finish(context);
        return {context, nullptr, 0};
    }
    Connection* const connection = connections->find(value);
    if (connection && kind == RemoteData::numbered_write) ++connection->writes_landed;
    if (connection && kind == RemoteData::read_request && took_buffer)
        EmulatedReads::serve(domain, *connection, {buffers.unposted.back() + sizeof(PostContext), entry.len});
    return {};
}

// Reading the queue takes a lock, so only some idle polls do. A peer that does not answer is the monitor's to judge.
bool Rail::Parts::finds_error() {
    fi_eq_err_entry entry{};
    if (++idle_polls % 64 != 0 || fi_eq_readerr(errors.get(), &entry, 0) <= 0) return false;
    const long status = -std::abs(entry.err);
    if (!is_network_error(status))
        error = {nullptr, concat(error_text(status), " (provider's error ", entry.prov_errno, ')')};
    return error.has_value();
}

long Rail::poll(std::span<Completion, completions_per_poll> completions) {
    const ForeignLeaks leaks;
    Parts& parts = *parts_;
    if (!parts.buffers.unposted.empty()) parts.post_receives(limits_.message);
    // An entry with data starts like one without.
    std::array<fi_cq_data_entry, completions_per_poll> entries;
    const long count = fi_cq_read(parts.domain.queue(), entries.data(), entries.size());
    if (count == busy) return parts.errors && parts.finds_error() ? -FI_EAVAIL : 0;
    if (count <= 0) return count;
    const std::size_t stride = limits_.can_cut ? sizeof(fi_cq_data_entry) : sizeof(fi_cq_msg_entry);
    const auto* bytes = reinterpret_cast<const std::byte*>(entries.data());
    for (Completion& completion : completions.first(static_cast<std::size_t>(count))) {
        const auto& entry = *reinterpret_cast<const fi_cq_data_entry*>(std::exchange(bytes, bytes + stride));
        if ((entry.flags & FI_REMOTE_CQ_DATA) && limits_.can_cut) {
            completion = parts.take_remote_data(entry);
        } else if (parts.buffers.holds(entry.op_context)) {
            auto* const buffer = static_cast<std::byte*>(entry.op_context);
            completion = {nullptr, buffer + sizeof(PostContext), entry.len};
            parts.buffers.unposted.push_back(buffer);
        } else {
            completion = {entry.op_context, nullptr, 0};
        }
    }
    return count;
}

Rail::Failure Rail::take_failure() {
    if (std::optional<Failure> error = std::exchange(parts_->error, {})) return *error;
    fid_cq* const queue = parts_->domain.queue();
    fi_cq_err_entry entry{};
    if (fi_cq_readerr(queue, &entry, 0) < 0) return {nullptr, "its completion queue cannot be read"};
    if (parts_->buffers.holds(entry.op_context)) {
        parts_->buffers.unposted.push_back(static_cast<std::byte*>(entry.op_context));
        return {};
    }
    if (limits_.can_cut && (!entry.op_context || (entry.flags & FI_REMOTE_WRITE))) return {};
    std::array<char, 256> buffer{};
    const char* detail = entry.prov_errno == 0
                             ? nullptr
                             : fi_cq_strerror(queue, entry.prov_errno, entry.err_data, buffer.data(), buffer.size());
    const long status = -std::abs(entry.err);
    return {entry.op_context, concat(error_text(status), detail ? concat(" (", detail, ')') : ""),
            is_network_error(status)};
}

std::string Rail::error_text(long status) {
    const auto number = static_cast<int>(-status);
    return number < FI_ERRNO_OFFSET ? system_error_text(number) : fi_strerror(number);
}

bool Rail::is_network_error(long status) {
    constexpr std::array errors{ENETDOWN,     ENETUNREACH, EHOSTDOWN,    EHOSTUNREACH, EADDRNOTAVAIL,
                                ECONNREFUSED, ECONNRESET,  ECONNABORTED, ENOTCONN,     ESHUTDOWN,
                                ETIMEDOUT,    EPIPE,       ECANCELED};
    return std::find(errors.begin(), errors.end(), -status) != errors.end();
}

int Rail::wakeup_descriptor() const { return parts_->wakeup; }

bool Rail::may_sleep() {
    if (parts_->domain.queue_descriptor() < 0) return true;
    const ForeignLeaks leaks;
    fid* waited = &parts_->domain.queue()->fid;
    return fi_trywait(parts_->domain.fabric(), &waited, 1) != -FI_EAGAIN;
}

std::optional<std::array<std::uint64_t, 2>> Rail::counters() { return parts_->domain.counters(); }

}  // namespace railshmem

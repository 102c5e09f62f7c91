// An operation's life at its initiator: refused at random, checked, sent, and completed as early and as far out of
// order as its flags allow.
#include <algorithm>
#include <utility>

#include "endpoint.hpp"

namespace strict {
namespace {

constexpr std::uint64_t known_flags =
    FI_COMPLETION | FI_INJECT_COMPLETE | FI_TRANSMIT_COMPLETE | FI_DELIVERY_COMPLETE | FI_MORE | FI_INJECT;

// Also the flags of its completion.
std::uint64_t capabilities_of(Kind kind) {
    switch (kind) {
        case Kind::write: return FI_RMA | FI_WRITE;
        case Kind::read: return FI_RMA | FI_READ;
        case Kind::atomic: return FI_ATOMIC | FI_WRITE;
        case Kind::fetching_atomic: return FI_ATOMIC | FI_READ;
        default: return FI_MSG | FI_SEND;
    }
}

Reply reply_to(const Operation& operation) {
    if (breaks("delivery") && operation.request.kind == Kind::write) return Reply::never;
    if (profile().acknowledges_early && operation.request.kind == Kind::write) return Reply::on_arrival;
    if (operation.flags & FI_DELIVERY_COMPLETE || capabilities_of(operation.request.kind) & FI_READ)
        return Reply::on_delivery;
    return operation.flags & FI_TRANSMIT_COMPLETE ? Reply::on_arrival : Reply::never;
}

void check_buffers(const Endpoint& endpoint, const Operation& operation) {
    for (const Buffer& source : operation.sources) check_local(endpoint, operation.call, source);
    const char* result = check_local(endpoint, operation.call, operation.result);
    require(result == operation.result.start || operation.result.length > profile().copied_read, operation.call,
            ": the CPU would copy these ", operation.result.length, " bytes to GPU memory");
}

}  // namespace

ssize_t Endpoint::admit(const Operation& operation, Queue& queue, std::size_t queued) {
    require((operation.flags & ~known_flags) == 0, operation.call, ": it has flags that fi_getinfo did not offer");
    check_buffers(*this, operation);
    // The result of an atomic is always the library's own memory.
    require(!profile().is_cxi || operation.request.kind != Kind::fetching_atomic ||
                (domain->takes_descriptors && operation.result.descriptor),
            operation.call, ": cxi would look this buffer up, for want of a descriptor that it heeds");
    if (fails(operation.call)) return -FI_ENOMEM;
    if (!queue.reserve(operation.call, operation.context)) return -FI_EAGAIN;
    if (queued < profile().queue_size && !domain->chance.one_in(10)) return 0;
    queue.release(operation.context);
    return -FI_EAGAIN;
}

ssize_t Endpoint::receive(Operation operation) {
    const DataCall call(*domain.get());
    require(wire != nullptr, operation.call, ": the endpoint is not enabled");
    const ssize_t status = admit(operation, *receive_queue_.get(), receives_.size());
    if (status == 0) receives_.push_back(std::move(operation));
    return status;
}

ssize_t Endpoint::transmit(Operation operation, fi_addr_t peer) {
    const DataCall call(*domain.get());
    Header& request = operation.request;
    require(wire != nullptr, operation.call, ": the endpoint is not enabled");
    require((capabilities_of(request.kind) & ~info->caps) == 0, operation.call, ": the hints did not ask for it");
    const std::size_t limit = request.kind == Kind::send ? profile().send_size : profile().transfer_size;
    require(request.length <= limit, operation.call, ": ", request.length, " bytes are more than the limit of ", limit);
    const Address address = vector_->find(peer);
    require(!(operation.flags & FI_INJECT) || request.length <= profile().inject_size, operation.call,
            ": it is too long to inject");
    if (const ssize_t status = admit(operation, *transmit_queue_.get(), operations_.size())) return ring(), status;

    const auto refuses_sync = [&](const Buffer& buffer) {
        return buffer.descriptor && domain->regions_by_descriptor.at(buffer.descriptor)->refuses_sync;
    };
    if (profile().is_efa && may_call_cuda && request.length > 0 &&
        refuses_sync(operation.sources.empty() ? operation.result : operation.sources[0]))
        return transmit_queue_->release(operation.context), -FI_EINVAL;
    if (fails("stray_error")) report_stray_error(FI_EIO);
    if (fails("silent_peer")) report_stray_error(FI_EHOSTUNREACH);

    for (const Buffer& source : operation.sources) {
        const char* start = check_local(*this, operation.call, source);
        operation.sent.insert(operation.sent.end(), start, start + source.length);
    }
    request.operation = next_operation_++;
    request.reply = reply_to(operation);
    operation.may_complete = request.reply == Reply::never;
    operation.delay = domain->chance.any_delay();
    if (operation.flags & FI_INJECT) operation.sources.clear();
    const bool is_held = profile().holds_for_more && operation.flags & FI_MORE;
    unrung_.emplace_back(address, request.operation);
    operations_.emplace(request.operation, std::move(operation));
    if (!is_held) ring();
    return 0;
}

void Endpoint::report_stray_error(int error) {
    require(static_cast<bool>(events_), "efa aborts at an error of no operation, unless an event queue is bound");
    events_->error = error;
}

void Endpoint::ring() {
    for (const auto& [address, number] : std::exchange(unrung_, {}))
        wire->send(address, operations_.at(number).request, operations_.at(number).sent);
}

void Endpoint::progress() {
    require(unrung_.empty(), "the last post had FI_MORE, so it never leaves");
    for (Packet& packet : wire->poll()) {
        if (packet.header.kind == Kind::reply) {
            const auto found = operations_.find(packet.header.operation);
            if (found == operations_.end()) continue;  // it was of an earlier endpoint of this name
            Operation& operation = found->second;
            operation.error = packet.header.error;
            operation.may_complete = true;
            operation.answer = std::move(packet.payload);
        } else {
            accept(std::move(packet));
        }
    }
    serve();
    for (auto each = operations_.begin(); each != operations_.end();) {
        const bool done = each->second.may_complete && each->second.delay.over();
        if (done) complete(each->second);
        each = done ? operations_.erase(each) : std::next(each);
    }
}

void Endpoint::complete(const Operation& operation) {
    // Until now a NIC could have read the sources, and need not have written the result.
    const char* sent = operation.sent.data();
    for (const Buffer& source : operation.sources) {
        const char* start = check_local(*this, operation.call, source);
        require(breaks("delivery") || std::equal(start, start + source.length, sent), operation.call,
                ": the source buffer was changed before the operation completed");
        sent += source.length;
    }
    std::copy(operation.answer.begin(), operation.answer.end(), check_local(*this, operation.call, operation.result));

    fi_cq_err_entry entry{};
    entry.op_context = operation.context;
    entry.flags = capabilities_of(operation.request.kind);
    const char* kind = entry.flags & FI_MSG                   ? "send_completion"
                       : operation.request.kind == Kind::read ? "read_completion"
                                                              : "write_completion";
    entry.err = entry.prov_errno = fails("completion") || fails(kind) ? FI_EIO : operation.error;
    const Use<Counter>& counter = entry.flags & FI_READ ? read_counter_ : write_counter_;
    if (counter && !(entry.flags & FI_MSG)) ++(entry.err != 0 ? counter->errors : counter->successes);
    if (entry.err != 0 || !selective_ || operation.flags & FI_COMPLETION)
        transmit_queue_->entries.push_back(entry);
    else
        transmit_queue_->release(operation.context);
}

}  // namespace strict

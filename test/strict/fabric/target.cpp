// An operation's life at its target: held back, overtaken by whatever may overtake it, and carried out in pieces.
#include <algorithm>
#include <utility>

#include "endpoint.hpp"

namespace strict {
namespace {

// The msg_order bits of which any one keeps `later` behind `earlier`, among those that profiles offer.
std::uint64_t orders_between(const Header& earlier, const Header& later) {
    const auto is_atomic = [](const Header& each) {
        return each.kind == Kind::atomic || each.kind == Kind::fetching_atomic;
    };
    const auto reads = [](const Header& each) { return each.kind == Kind::fetching_atomic; };
    const auto writes = [&](const Header& each) {
        return each.kind == Kind::write || (is_atomic(each) && each.atomic != FI_ATOMIC_READ);
    };
    std::uint64_t orders = writes(earlier) && writes(later) ? FI_ORDER_WAW : 0;
    if (earlier.kind == Kind::send && later.kind == Kind::send) orders |= FI_ORDER_SAS;
    if (earlier.kind == Kind::write && later.kind == Kind::write) orders |= FI_ORDER_RMA_WAW;
    if (!is_atomic(earlier) || !is_atomic(later)) return orders;
    if (writes(earlier) && writes(later)) orders |= FI_ORDER_ATOMIC_WAW;
    if (writes(earlier) && reads(later)) orders |= FI_ORDER_ATOMIC_RAW;
    if (reads(earlier) && writes(later)) orders |= FI_ORDER_ATOMIC_WAR;
    if (reads(earlier) && reads(later)) orders |= FI_ORDER_ATOMIC_RAR;
    return orders;
}

// A NIC's writes race with the loads of a waiting PE by design, and ThreadSanitizer would not see them either.
// Whole words are stored at once, as on PCIe.
__attribute__((no_sanitize("thread"))) void copy_as_nic(char* to, const char* from, std::size_t length) {
    for (const char* end = from + length; from != end;) {
        if (end - from >= 8 && reinterpret_cast<std::uintptr_t>(to) % 8 == 0) {
            std::uint64_t word = 0;
            __builtin_memcpy(&word, from, 8);
            *reinterpret_cast<volatile std::uint64_t*>(to) = word;
            to += 8, from += 8;
        } else {
            *static_cast<volatile char*>(to++) = *from++;
        }
    }
}

template <class Word>
Word changed(Word old, const Packet& atomic) {
    Word operands[2] = {};
    std::copy(atomic.payload.begin(), atomic.payload.end(), reinterpret_cast<char*>(operands));
    switch (atomic.header.atomic) {
        case FI_ATOMIC_WRITE: return operands[0];
        case FI_SUM: return old + operands[0];
        case FI_BAND: return old & operands[0];
        case FI_BOR: return old | operands[0];
        case FI_BXOR: return old ^ operands[0];
        case FI_CSWAP: return old == operands[1] ? operands[0] : old;
        default: return old;
    }
}

// Whether the atomic is done. If not, it has read its word, and has yet to write it.
template <class Word>
bool change_word(Domain& domain, Word& target, Arrival& atomic) {
    const std::atomic_ref word(target);
    const std::uintptr_t unit = reinterpret_cast<std::uintptr_t>(&target) / 8;
    auto old = static_cast<Word>(atomic.old_value);
    if (profile().atomics == Atomics::coherent) {
        while (!word.compare_exchange_weak(old, changed(old, atomic))) {
        }
    } else {
        if (!atomic.begun) {
            if (!domain.changing.insert(unit).second) return false;
            atomic.begun = true;
            const auto held = domain.cached.find(&target);
            atomic.old_value = old = held == domain.cached.end() ? word.load() : static_cast<Word>(held->second.first);
            if (domain.chance.one_in(4)) {
                atomic.delay = domain.chance.short_delay();
                return false;
            }
        }
        if (domain.cached.empty()) domain.eviction = {8, microseconds() + 500};
        const bool is_lost = breaks("atomics") && atomic.header.atomic == FI_SUM && domain.chance.one_in(50);
        if (changed(old, atomic) != old && !is_lost) domain.cached[&target] = {changed(old, atomic), sizeof old};
        if (!profile().is_cxi || atomic.header.kind != Kind::fetching_atomic) domain.write_back();
        domain.changing.erase(unit);
    }
    atomic.payload.resize(atomic.header.kind == Kind::fetching_atomic ? sizeof old : 0);
    std::copy_n(reinterpret_cast<const char*>(&old), atomic.payload.size(), atomic.payload.begin());
    return true;
}

}  // namespace

void Endpoint::accept(Packet packet) {
    const Header& request = packet.header;
    const std::vector<Address>& known = vector_->addresses;
    require(!profile().needs_initiator_address || request.kind == Kind::send ||
                std::find(known.begin(), known.end(), request.source) != known.end(),
            "remote access: the initiator is not in the target's address vector");
    if (request.reply == Reply::on_arrival) wire->send(request.source, {.operation = request.operation}, {});
    // Whoever takes an early completion for a delivery should be wrong every time.
    const bool unwatched = request.reply != Reply::on_delivery && request.kind != Kind::send;
    const Delay delay = unwatched ? domain->chance.long_delay() : domain->chance.any_delay();
    if (breaks("writes") && request.kind == Kind::write && request.length > 1000) packet.payload.back() ^= 1;
    const bool is_late = breaks("delivery") && request.kind == Kind::write;
    arrivals_.push_back({std::move(packet), is_late ? Delay{1, microseconds() + domain->chance.below(20'000)} : delay});
}

void Endpoint::serve() {
    const std::uint64_t promised = info->tx_attr->msg_order & info->rx_attr->msg_order;
    for (auto each = arrivals_.begin(); each != arrivals_.end();) {
        const Header& request = each->header;
        const auto goes_first = [&](const Arrival& earlier) {
            return earlier.header.source == request.source &&
                   ((orders_between(earlier.header, request) & promised) ||
                    (profile().acknowledges_early && earlier.header.kind == Kind::write));
        };
        const bool done = each->delay.over() && std::none_of(arrivals_.begin(), each, goes_first) && advance(*each);
        if (done && request.reply == Reply::on_delivery)
            wire->send(request.source, {.operation = request.operation}, each->payload);
        each = done ? arrivals_.erase(each) : std::next(each);
    }
}

// Whether the operation is done. Its payload is then that of the reply.
bool Endpoint::advance(Arrival& arrival) {
    const Header& request = arrival.header;
    if (request.kind == Kind::atomic || request.kind == Kind::fetching_atomic) return change(arrival);
    if (request.kind != Kind::send) domain->write_back();
    if (request.kind == Kind::read) {
        const char* source = find_remote(*this, request, FI_REMOTE_READ);
        if (is_for_device(*this, request)) clear_bus();
        arrival.payload.resize(request.length);
        copy_as_nic(arrival.payload.data(), source, request.length);
        if (breaks("reads") && request.length > 1000) arrival.payload.back() ^= 1;
        return true;
    }
    const bool done = request.kind == Kind::send ? deliver(arrival) : write(arrival);
    if (done) arrival.payload.clear();
    return done;
}

bool Endpoint::deliver(const Arrival& message) {
    if (receives_.empty()) return false;
    const Operation& receive = receives_.front();
    check_local(*this, receive.call, receive.result);
    require(message.payload.size() <= receive.result.length, "a message of ", message.payload.size(),
            " bytes is more than the limit of its receive buffer, ", receive.result.length);
    std::copy(message.payload.begin(), message.payload.end(), receive.result.start);
    fi_cq_err_entry& entry = receive_queue_->entries.emplace_back();
    entry.op_context = receive.context;
    entry.flags = FI_MSG | FI_RECV;
    entry.len = message.payload.size();
    receives_.pop_front();
    return true;
}

// The end of a write may land well before its start, and on some NICs once more with it.
bool Endpoint::write(Arrival& arrival) {
    char* target = find_remote(*this, arrival.header, FI_REMOTE_WRITE);
    const std::size_t length = arrival.payload.size();
    if (is_for_device(*this, arrival.header)) return on_bus_.emplace_back(target, arrival.payload), true;
    if (arrival.begun) {
        copy_as_nic(target, arrival.payload.data(), profile().repeats_writes ? length : arrival.cut);
        return true;
    }
    arrival.begun = true;
    if (length > 0 && domain->chance.one_in(4)) {
        arrival.cut = domain->chance.below(length);
        arrival.cut -=
            std::min(arrival.cut, reinterpret_cast<std::uintptr_t>(target + arrival.cut) % profile().write_unit);
        arrival.delay = domain->chance.short_delay();
    }
    copy_as_nic(target + arrival.cut, arrival.payload.data() + arrival.cut, length - arrival.cut);
    return arrival.delay.polls == 0;
}

void Endpoint::clear_bus() {
    for (const auto& [target, bytes] : std::exchange(on_bus_, {})) copy_as_nic(target, bytes.data(), bytes.size());
}

bool Endpoint::change(Arrival& arrival) {
    const Header& request = arrival.header;
    void* word = find_remote(*this, request,
                             (request.kind == Kind::fetching_atomic ? FI_REMOTE_READ : 0) |
                                 (request.atomic != FI_ATOMIC_READ ? FI_REMOTE_WRITE : 0));
    require(reinterpret_cast<std::uintptr_t>(word) % request.length == 0, "remote access: an atomic is not aligned");
    return request.length == 4 ? change_word(*domain.get(), *static_cast<std::uint32_t*>(word), arrival)
                               : change_word(*domain.get(), *static_cast<std::uint64_t*>(word), arrival);
}

}  // namespace strict

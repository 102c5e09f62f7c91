// The library's routines, as the detector sees them.
#include "races/detector.hpp"

namespace railshmem::races {
namespace {

// Words that stand for locks and for senders of items lie in segments that no memory has.
constexpr std::size_t lock_segment = 8;
constexpr std::size_t sender_segment = 16;

Bytes word_of_lock(const long* lock) { return {0, Location::at(lock_segment, 0).bits + locate(lock, 1).bits, 1}; }
Bytes word_of_sender(int sender, int receiver) {
    return {receiver, Location::at(sender_segment, static_cast<std::size_t>(sender) * 64).bits, 1};
}

// The program's constants may be read from any PE, and never change.
Bytes on_pe(Bytes bytes, int pe) {
    if (bytes.owner == Bytes::is_private) bytes.size = 0;
    bytes.owner = pe;
    return bytes;
}

Kind kind_of(AtomicOp op) {
    return op == AtomicOp::read ? Kind::read : op == AtomicOp::write ? Kind::write : Kind::update;
}

// Only its name still tells the type of an atomic. Names for one type, as long and int64_t are, count as one.
std::uint8_t type_of(std::string_view routine, std::size_t size) {
    const auto has = [&](const char* part) { return routine.find(part) != std::string_view::npos; };
    const bool is_unsigned = has("_u") || has("_size") || has("_signal");
    return static_cast<std::uint8_t>(size + (has("_float") || has("_double") ? real_type
                                             : is_unsigned                   ? unsigned_type
                                                                             : signed_type));
}

}  // namespace

std::uint8_t Detector::take_context() {
    const std::lock_guard lock(lock_);
    const std::size_t first = default_context_number + std::min<std::size_t>(context_users_[default_context_number], 1);
    const auto number = std::min_element(context_users_.begin() + first, context_users_.end()) - context_users_.begin();
    ++context_users_[static_cast<std::size_t>(number)];
    return static_cast<std::uint8_t>(number);
}

void Detector::adopt(Context& context) {
    context.observed_as = take_context();
    context.is_plain = false;
}

void Detector::drop(const Context& context) {
    const std::lock_guard lock(lock_);
    --context_users_[context.observed_as];
}

Thread::Call Detector::call_on(std::uint8_t context, Blocking blocking) {
    return {site(current_call.routine, Stack::here()), context, blocking == Blocking::yes};
}

void Detector::put(const Context& context, const Region& to, const Region& from, int pe, Blocking blocking, Act act,
                   const void* signal, AtomicOp update) {
    const Event event;
    event->may_have_polled(true);
    const Thread::Word word{on_pe(here({signal, 8}), pe), kind_of(update), unsigned_type + 8};
    event->put(call_on(context.observed_as, blocking), on_pe(here(to), pe), here(from), act, signal ? &word : nullptr);
}

void Detector::get(const Context& context, const Region& to, const Region& from, int pe, Blocking blocking) {
    const Event event;
    event->may_have_polled(false);
    event->get(call_on(context.observed_as, blocking), here(to), on_pe(here(from), pe));
}

void Detector::atomic(const Context& context, const void* word, const Atomic& atomic, const void* result, int pe,
                      Blocking blocking, Act act) {
    const Event event;
    event->may_have_polled(true);
    const Bytes buffer = here({result, atomic.size});
    event->atomic(
        call_on(context.observed_as, blocking),
        {on_pe(here({word, atomic.size}), pe), kind_of(atomic.op), type_of(current_call.routine, atomic.size)},
        result ? &buffer : nullptr, act);
}

void Detector::look(const void* word, std::size_t size, FunctionRef<bool> load) {
    Event()->look(here({word, size}), load);
}

void Detector::fence(const Context& context) {
    const Event event;
    event->fence(context.observed_as);
    if (process_.has_unseen_polls && has_lent_pointers_) event->may_store_flags();
}

void Detector::quiet(const Context& context, int pe) {
    const Event event;
    event->quiet(context.observed_as, pe);
    if (process_.has_unseen_polls && has_lent_pointers_) event->may_store_flags();
}

void Detector::took_lock(const long* lock) { Event()->looked(word_of_lock(lock)); }

void Detector::clears_lock(const long* lock) {
    const Event event;
    event->may_have_polled(false);
    event->release(word_of_lock(lock), Kind::write);
}

// A handler is taken to follow all that the sender has sent so far.
void Detector::sends_item(const Region& item, int pe) {
    const Event event;
    event->may_have_polled(false);
    if (const Bytes bytes = here(item); bytes.owner != Bytes::is_private || load_word(&process_.buffers.end) != 0)
        event->touch(call_on(default_context_number, Blocking::yes), bytes, Kind::read);
    event->release(word_of_sender(routes.me, pe), Kind::update);
}

void Detector::handles_items(int sender) { Event()->looked(word_of_sender(sender, routes.me)); }

}  // namespace railshmem::races

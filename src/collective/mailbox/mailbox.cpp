#include "collective/mailbox/mailbox.hpp"

#include "collective/algorithms.hpp"
#include "collective/check.hpp"
#include "comm/wait.hpp"

namespace railshmem {
namespace {

// Full buffers of one thread, about 2 MiB and 0.5.
constexpr std::size_t pause_above = 64;
constexpr std::size_t resume_below = 16;

}  // namespace

Mailbox::Mailbox(Group group, Owner& owner, Front& front, Handler handler)
    : cursors_(group.size()),
      front_(front),
      group_(std::move(group)),
      owner_(owner),
      handler_(handler),
      channels_(group_) {
    front.cursors = cursors_.data();
    for (const Channels::Node& node : channels_.nodes()) {
        std::vector<Cursor*> cursors;
        cursors.reserve(node.members.size());
        for (const int member : node.members) cursors.push_back(&cursors_[static_cast<std::size_t>(member)]);
        outboxes_.emplace_back(std::move(cursors));
    }
}

bool Mailbox::open(std::size_t offset) {
    const Members& members = group_.members();
    const auto relative = std::find_if(owner_.mailboxes.begin(), owner_.mailboxes.end(), [&](const Mailbox* other) {
        const Members& theirs = other->group_.members();
        return std::tuple(members.start, members.stride, members.size, members.among.data()) ==
               std::tuple(theirs.start, theirs.stride, theirs.size, theirs.among.data());
    });
    // The last two words show whether all members have found the same relative.
    std::vector<std::uint64_t> words(group_.size() + 2);
    const std::uint64_t slot = relative == owner_.mailboxes.end() ? 0 : (*relative)->group_.slot() + 1;
    words[static_cast<std::size_t>(group_.index())] = offset;
    words[group_.size()] = slot;
    words.back() = ~slot;
    group_.run(
        [&] { return combine_in_messages(group_, words.data(), words.size(), reduction_by<Or, std::uint64_t>); });
    if (std::count(words.begin(), words.end() - 2, 0) > 0) return false;
    channels_.open(words);
    family_ = slot != 0 && words[group_.size()] == ~words.back() ? (*relative)->family_ : std::make_shared<Family>();
    owner_.mailboxes.push_back(this);
    return true;
}

void Mailbox::close() {
    drain();
    if (unfinished_node() || front_.has_sent != 0)
        fail(
            "the handler of a mailbox on other PEs has sent to this one while it was being destroyed. Drain that one "
            "first.");
    std::erase(owner_.mailboxes, this);
    channels_.ask_for_pause(false);
    channels_.quiet();
    group_.sync();
}

template <class Action>
bool Mailbox::any_in_family(const Action& action) const {
    bool result = false;
    for (Mailbox* one : owner_.mailboxes) result |= one->family_ == family_ && action(*one);
    return result;
}

bool Mailbox::may_flush(std::size_t node, Flush how) {
    const Outbox& outbox = outboxes_[node];
    if (outbox.full_buffers() == 0 && (how == Flush::full || outbox.is_empty())) return false;
    return channels_.in_flight(node) < (outbox.full_buffers() == 0 && how == Flush::when_idle ? 1 : channels_.slots());
}

bool Mailbox::flush(Flush how) {
    bool has_flushed = false;
    for (std::size_t node = 0; node < outboxes_.size(); ++node)
        for (; may_flush(node, how); has_flushed = true) {
            owner_.full_buffers -= outboxes_[node].full_buffers() > 0;
            channels_.send(node, outboxes_[node], family_->round);
        }
    return has_flushed;
}

// Members start with different senders.
bool Mailbox::handle() {
    bool has_handled = false;
    const int members = group_.members().size;
    for (int step = 0, sender = group_.index(); step < members; ++step, sender = sender + 1 < members ? sender + 1 : 0)
        for (std::size_t left = channels_.slots(); left > 0; --left, has_handled = true) {
            const Channels::Part part = channels_.next(sender, family_->round);
            if (!part.first) break;
            any_in_family([](Mailbox& one) { return one.front_.has_sent = 0, false; });
            owner_.is_handling = true;
            for (const parcel::Run* run = part.first; run != part.end; run = run->next()) {
                handler_.function(run->items(), run->size, run->count, sender, handler_.argument);
                handled_ += run->count;
            }
            owner_.is_handling = false;
            channels_.finish(sender, any_in_family([](const Mailbox& one) { return one.front_.has_sent != 0; }));
            if (owner_.full_buffers == 0) continue;
            for (Mailbox* one : owner_.mailboxes) one->flush(Flush::full);
            if (owner_.full_buffers > pause_above)
                for (Mailbox* one : owner_.mailboxes) one->channels_.ask_for_pause(true);
        }
    return has_handled;
}

bool Mailbox::has_work(Flush how) {
    for (int sender = 0; sender < group_.members().size; ++sender)
        if (channels_.next(sender, family_->round).first) return true;
    for (std::size_t node = 0; node < outboxes_.size(); ++node)
        if (may_flush(node, how)) return true;
    return false;
}

// While items come in, what their handlers send may yet fill its buffer. Returns whether anything happened.
bool Mailbox::serve_all(Flush how) const {
    bool is_active = false;
    for (Mailbox* one : owner_.mailboxes) is_active |= one->handle();
    if (is_active && how == Flush::all) how = Flush::full;
    for (Mailbox* one : owner_.mailboxes) is_active |= one->flush(how);
    for (Mailbox* one : owner_.mailboxes) {
        if (owner_.full_buffers < resume_below) one->channels_.ask_for_pause(false);
        one->channels_.flush();
    }
    return is_active;
}

void Mailbox::serve_until(Flush how, FunctionRef<bool> done, FunctionRef<Awaited> describe) const {
    const auto has_any_work = [&] {
        return std::any_of(owner_.mailboxes.begin(), owner_.mailboxes.end(),
                           [&](Mailbox* one) { return one->has_work(how); });
    };
    for (bool is_active = serve_all(how); !done(); is_active = serve_all(how))
        if (!is_active) wait_for(Waiter::collective, [&] { return done() || has_any_work(); }, describe);
}

// It has only exchanges, whose waits are for words.
void Mailbox::serve_during(FunctionRef<Task> collective) {
    group_.set_is_deferred(true);
    for (const Task task = collective(); !task.is_done(); group_.resume())
        serve_until(Flush::all, [&] { return !group_.lacks_word(); }, [&] { return group_.describe_suspension(); });
    group_.set_is_deferred(false);
}

Awaited Mailbox::describe_wait_for(std::size_t node) const {
    const int late = channels_.late_reader(node);
    std::vector<int> pes;
    for (const int member : channels_.nodes()[node].members) pes.push_back(group_.members().world_pe(member));
    return {concat(late >= 0 ? concat("PE ", late) : "one of " + pes_text(pes), " to handle the items of a mailbox"),
            late, Awaited::Kind::mailbox};
}

// The item is copied first, since the handlers that run meanwhile may change it, and send to the same member.
void Mailbox::send(const void* item, std::size_t size, int member) {
    if (front_.add(item, size, member)) return;
    const std::size_t node = channels_.node_of(member);
    Outbox& outbox = outboxes_[node];
    const std::size_t before = outbox.full_buffers();
    outbox.add(channels_.place_of(member), item, size);
    if (outbox.full_buffers() == before) return;
    ++owner_.full_buffers;
    if (owner_.is_handling) return;
    flush(Flush::full);
    channels_.flush();
    if (routes.network) poll_network();
    serve_until(
        Flush::full, [&] { return outbox.full_buffers() == 0 && !channels_.is_paused(); },
        [&] {
            return outbox.full_buffers() > 0
                       ? describe_wait_for(node)
                       : Awaited{"a slow PE to handle what other handlers have sent it", -1, Awaited::Kind::mailbox};
        });
}

std::size_t Mailbox::poll() {
    const std::size_t before = handled_;
    if (serve_all(Flush::when_idle)) return handled_ - before;
    let_others_proceed();
    serve_all(Flush::when_idle);
    return handled_ - before;
}

std::optional<std::size_t> Mailbox::unfinished_node() {
    for (std::size_t node = 0; node < outboxes_.size(); ++node)
        if (channels_.in_flight(node) > 0 || !outboxes_[node].is_empty()) return node;
    return {};
}

// A member joins a vote once all that it has sent is handled, and says whether any of that, since the last vote, made a
// handler send more. If none did, nothing is left: an item that was sent after its member had joined would go back,
// handler by handler, to one that was sent before, whose credit had told of a sequel.
void Mailbox::drain() {
    serve_during([&] { return compare_call(group_); });
    const auto is_unfinished = [](Mailbox& one) { return one.unfinished_node().has_value(); };
    for (char has_sequels = 1; has_sequels != 0;) {
        serve_until(
            Flush::all, [&] { return !any_in_family(is_unfinished); },
            [&] {
                Awaited awaited{"the items of a mailbox to be handled"};
                any_in_family([&](Mailbox& one) {
                    if (const std::optional<std::size_t> node = one.unfinished_node())
                        awaited = one.describe_wait_for(*node);
                    return false;
                });
                return awaited;
            });
        has_sequels = static_cast<char>(
            any_in_family([](Mailbox& one) { return one.front_.has_sent = 0, one.channels_.take_sequels(); }));
        serve_during([&] { return group_.combine(&has_sequels, 1, reduction_by<Or, char>); });
    }
    ++family_->round;
}

}  // namespace railshmem

#include "actor.hpp"

#include "comm/wait.hpp"

namespace simulator {

using railshmem::AtomicOp;
using railshmem::Blocking;
using railshmem::inward;
using railshmem::outward;

std::size_t Actor::claim(int target, std::size_t words) {
    std::size_t& used = stage_.used[static_cast<std::size_t>(target)];
    return std::exchange(used, used + words);
}

std::uint64_t* Actor::there(int target, std::size_t index, bool is_atomic) {
    const Blueprint::Alias& alias = stage_.cluster.plan.alias;
    if (!alias.exists || railshmem::is_mapped(target) || (is_atomic && alias.is_on_device) || chance_.one_in(2))
        return here(index);
    return reinterpret_cast<std::uint64_t*>(pe_.alias.memory.base) + index;
}

Effect& Actor::expect(Kind kind, int target, std::size_t index, std::size_t count, std::size_t stride) {
    std::uint64_t* words = stage_.cluster.pes[static_cast<std::size_t>(target)].words() + index;
    Effect& effect = on_->history.call({kind, target, words, count, stride, 1000 + ++stage_.operations});
    last_ = &effect;
    return effect;
}

std::uint64_t* Actor::private_words(std::size_t count) { return stage_.buffers.emplace_back(count).data(); }

// Some sources are symmetric, since those are registered and others are not.
std::uint64_t* Actor::source_of(const Effect& effect) {
    const bool is_symmetric = chance_.one_in(3) && stage_.used[static_cast<std::size_t>(pe_.number)] < heap_words / 2;
    std::uint64_t* source = is_symmetric ? here(claim(pe_.number, effect.count)) : private_words(effect.count);
    for (std::size_t i = 0; i < effect.count; ++i) source[i] = word_of(effect.name, i);
    return source;
}

void Actor::count(int target, railshmem::Direction direction, std::size_t calls, bool is_atomic) {
    if (!railshmem::is_mapped(target) || (is_atomic && pe_.network->has_one_actor()))
        on_->far_calls[direction] += calls;
}

// The last part carries the signal, which vouches for that part alone.
void Actor::put_words(int target, std::size_t words, bool has_signal, std::size_t parts) {
    const std::size_t index = claim(target, parts * words);
    std::uint64_t* whole = parts > 1 ? private_words(parts * words) : nullptr;
    for (std::size_t part = 0; part < parts; ++part) {
        std::uint64_t* to = there(target, index + part * words);
        Effect& data = expect(Kind::put, target, index + part * words, words);
        std::uint64_t* source = source_of(data);
        if (whole) source = std::copy_n(source, words, whole + part * words) - words;
        const Blocking blocking = whole ? Blocking::no : some_blocking();
        count(target, outward, 1);
        if (has_signal && part + 1 == parts) {
            const std::size_t flag = claim(target, 1);
            Effect& signal = expect(Kind::signal, target, flag, 1);
            signal.data = &data;
            count(target, outward, 1, true);
            railshmem::put_signal(on_->context, to, source, 8 * words, there(target, flag, true),
                                  {chance_.among({AtomicOp::add, AtomicOp::write}), 8, word_of(signal.name, 0)}, target,
                                  blocking);
            on_->history.returned(signal);
        } else if (words == 1 && blocking == Blocking::yes) {
            railshmem::put_element(on_->context, to, *source, target);
        } else {
            railshmem::put(on_->context, to, source, 8 * words, target, blocking);
        }
        on_->history.returned(data);
        if (blocking == Blocking::yes) std::fill_n(source, words, 2);
    }
}

void Actor::put_strided(int target, std::size_t words) {
    const std::size_t index = claim(target, 2 * words);
    Effect& data = expect(Kind::put, target, index, words, 2);
    std::uint64_t* source = source_of(data);
    count(target, outward, words);
    railshmem::put_strided(on_->context, there(target, index), source, {8, 2, 1, 1, words}, target);
    on_->history.returned(data);
    std::fill_n(source, words, 2);
}

// Done twice, either operation leaves a wrong word.
void Actor::update_word(int target, bool is_signal) {
    const std::size_t index = claim(target, 1);
    Effect& effect = expect(Kind::atomic, target, index, 1);
    const std::uint64_t operand = word_of(effect.name, 0);
    count(target, outward, 1, true);
    if (is_signal)
        railshmem::send_signal(on_->context, there(target, index, true), AtomicOp::add, operand, target);
    else
        railshmem::update(on_->context, there(target, index, true), chance_.among({AtomicOp::add, AtomicOp::bit_xor}),
                          operand, target);
    on_->history.returned(effect);
}

void Actor::get_words(int target, std::size_t words, bool is_strided) {
    const std::size_t stride = is_strided ? 2 : 1;
    const std::size_t first = chance_.below(constant_words - words + 1);
    std::uint64_t* to = private_words(stride * words);
    Effect& effect =
        on_->history.call({Kind::get, target, to, words, stride, static_cast<std::uint64_t>(target), first});
    const Blocking blocking = is_strided ? Blocking::yes : some_blocking();
    ++stage_.operations;
    count(target, inward, is_strided ? words : 1);
    if (is_strided)
        railshmem::get_strided(on_->context, to, there(target, first_constant + first), {8, 2, 1, 1, words}, target);
    else
        railshmem::get(on_->context, to, there(target, first_constant + first), 8 * words, target, blocking);
    on_->history.returned(effect);
    if (blocking == Blocking::yes) on_->history.require_landed(effect, "when the call returns");
}

void Actor::fetch_and_add(int target) {
    std::uint64_t& old = stage_.fetched[static_cast<std::size_t>(target)].emplace_back(UINT64_MAX);
    ++stage_.operations;
    count(target, inward, 1, true);
    if (some_blocking() == Blocking::yes)
        old = railshmem::fetch<std::uint64_t>(on_->context, here(counter_word), AtomicOp::add, 1, 0, target);
    else if (stage_.operations % 3 == 0)
        railshmem::fetch_later(on_->context, &old, here(counter_word), {AtomicOp::add, sizeof old, 1}, target);
    else
        railshmem::fetch_word_later(on_->context, &old, here(counter_word), 1, target, AtomicOp::add);
}

void Actor::make(Move move, int target, std::size_t words) {
    if (stage_.used[static_cast<std::size_t>(target)] + 4 * words + 8 > heap_words) move = get;
    switch (move) {
        case put: return put_words(target, words, false, 1);
        case signalled_put: return put_words(target, words, true, 1);
        case adjoining_puts: return put_words(target, words, chance_.one_in(2), 3);
        case strided_put: return put_strided(target, std::min<std::size_t>(words, 90));
        case update: return update_word(target, false);
        case lone_signal: return update_word(target, true);
        case get: return get_words(target, words, false);
        case strided_get: return get_words(target, std::min<std::size_t>(words, 90), true);
        default: return fetch_and_add(target);
    }
}

void Actor::quiet(WatchedContext& context, int target) {
    const std::vector<const Effect*> owed = context.history.owed(target);
    railshmem::quiet_far(context.context, target);
    for (const Effect* effect : owed) context.history.require_landed(*effect, "after a quiet");
}

// A burst keeps to a few moves, sizes and targets, since that is what fills queues and opens gateways.
void Actor::burst() {
    Cluster& cluster = stage_.cluster;
    on_ = contexts_[chance_.below(contexts_.size())];
    const std::vector<int>& host =
        cluster.hosts[(pe_.host + 1 + chance_.below(cluster.hosts.size() - 1)) % cluster.hosts.size()];
    const std::size_t spread = chance_.below(4);
    const int usual = host[chance_.one_in(2) ? 0 : chance_.below(host.size())];
    const std::array<Move, 3> repertoire{Move(chance_.below(moves)), Move(chance_.below(moves)),
                                         Move(chance_.below(moves))};
    const auto most_words = chance_.among<std::size_t>({1, 1, 8, 100, 100, 1500});
    const auto fences_one_in = chance_.among<std::size_t>({0, 0, 1, 3, 10});
    const auto length = chance_.among<std::size_t>({1, 2, 4, 12, most_words > 100 ? 6U : 60U});
    const bool is_session = chance_.one_in(6);
    blocks_one_in_ = chance_.among<std::size_t>({0, 0, 2, 10});

    if (is_session) railshmem::set_batch_session(on_->context, true);
    for (std::size_t left = length; left > 0; --left) {
        const int target = spread == 0   ? usual
                           : spread == 1 ? static_cast<int>(chance_.below(cluster.pes.size()))
                                         : host[chance_.below(host.size())];
        make(repertoire[chance_.below(repertoire.size())], target, 1 + chance_.below(most_words));
        Scheduler::instance().spend(5e-8);
        if (!chance_.one_in(fences_one_in)) continue;
        railshmem::fence(on_->context);
        on_->history.fence();
    }
    if (is_session) railshmem::set_batch_session(on_->context, false);
    if (chance_.one_in(8)) quiet(*on_, usual);
}

// What was issued must arrive whether the thread then waits, tests, or calls nothing at all.
void Actor::pause() {
    const auto has_landed = [&] { return !last_ || last_->has_landed(); };
    switch (chance_.below(12)) {
        case 0: return quiet(*on_);
        case 1: return railshmem::sleep_for(chance_.up_to(3e-4));
        case 2:
            return railshmem::wait_for(railshmem::Waiter::program, has_landed,
                                       [] { return railshmem::Awaited{"its own put"}; });
        case 3:
            for (; !has_landed(); railshmem::relax_cpu()) railshmem::let_others_proceed();
            return railshmem::send_leftovers();
        case 4:
            while (!has_landed()) railshmem::relax_cpu();
            return;
        default: return;
    }
}

void Actor::act(std::size_t bursts) {
    for (; bursts > 0; --bursts) {
        burst();
        pause();
    }
}

}  // namespace simulator

#include "plan.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <sstream>

namespace model {
namespace {

// What the standard promises about a slot's latest write.
enum class Promise { nothing, fenced, complete };

struct Knowledge {
    int slot;
    Promise promise = Promise::complete;
    int context = 0;       // of the latest write or nbi get
    bool reading = false;  // an nbi get is under way
};

struct Room {
    std::array<std::size_t, 2> used = {};  // by Memory
    int flags = 0;
};

// Writes one PE's program.
class Author {
public:
    Author(Plan& plan, std::vector<Room>& rooms, Random& random, int pe, std::size_t largest)
        : plan_(plan), rooms_(rooms), random_(random), pe_(pe), largest_(largest) {}

    void write_program(int actions) {
        // Traffic that keeps to one target or one context has the most to be ordered.
        favorite_target_ = any_pe();
        favorite_context_ = random_.below(context_count);
        for (; actions > 0; --actions) act();
        for (int context = 0; context < context_count; ++context) {
            emit({.call = Call::session_stop, .context = context});
            emit({.call = Call::quiet, .context = context});
        }
    }

private:
    void act() {
        if (open_.empty() || random_.one_in(5)) add_slot();
        if (random_.one_in(4)) std::swap(open_.back(), open_[random_.below(open_.size())]);
        switch (random_.below(12)) {
            case 0: return notify_owner();
            case 1: return notify_anyone();
            case 2: return put_with_signal();
            case 3: return read();
            case 4: {
                const Call call =
                    random_.one_of({Call::fence, Call::quiet, Call::pe_quiet, Call::session_start, Call::session_stop});
                return emit({.call = call, .context = any_context(), .pe = any_pe()});
            }
            case 5: return emit(change(Call::p));
            case 6:
            case 7:
                return emit(change(random_.one_of({Call::set, Call::add, Call::bitwise_xor, Call::swap, Call::fetch_add,
                                                   Call::compare_swap, Call::fetch})));
            default: return emit(change(Call::put));
        }
    }

    int any_pe() { return random_.below(static_cast<int>(rooms_.size())); }
    int any_context() { return random_.one_in(2) ? favorite_context_ : random_.below(context_count); }
    Slot& slot_of(const Knowledge& known) { return plan_.slots[known.slot]; }

    // The actions work on open_.back().
    void add_slot() {
        Slot slot;
        slot.writer = pe_;
        slot.owner = random_.one_in(2) ? favorite_target_ : any_pe();
        slot.memory = random_.one_of({Memory::heap, Memory::data});
        std::size_t& used = rooms_[slot.owner].used[static_cast<int>(slot.memory)];
        const std::size_t limit = std::min(largest_, (arena_size - used) / 4);
        const std::size_t words = 1 + random_.below((limit / 8 >> random_.below(std::bit_width(limit / 8))));
        const std::size_t lead = words > 1 ? random_.below(8) : 0;
        slot.offset = used + 2 * guard_size - lead;
        slot.size = lead + 8 * words + (words > 1 ? random_.below(8) : 0);
        slot.hot_offset = lead + 8 * random_.one_of({std::size_t{0}, words - 1, random_.below(words)});
        slot.first = slot.last = {random_.bits(), random_.bits()};
        used += 8 * words + 4 * guard_size;
        open_.push_back({static_cast<int>(plan_.slots.size())});
        plan_.slots.push_back(slot);
    }

    Step step_on(const Knowledge& known, Call call, int context) {
        const Slot& slot = slot_of(known);
        return {.call = call,
                .context = context,
                .pe = slot.owner,
                .slot = known.slot,
                .nbi = random_.one_in(2),
                .buffer = random_.one_of({Memory::heap, Memory::data, Memory::stack, Memory::allocated}),
                .operand = random_.bits(),
                .before = slot.last,
                .after = slot.last};
    }

    void complete(const Knowledge& known) {
        if (known.promise != Promise::complete || known.reading)
            emit({.call = random_.one_of({Call::quiet, Call::pe_quiet}),
                  .context = known.context,
                  .pe = slot_of(known).owner});
    }

    // Returns a context whose next operation on the slot's owner follows everything that touched the slot.
    int order(const Knowledge& known) {
        if (known.reading || random_.one_in(8)) complete(known);
        if (known.promise == Promise::nothing) emit({.call = Call::fence, .context = known.context});
        return known.promise == Promise::complete ? any_context() : known.context;
    }

    Step change(Call call) {
        Knowledge& known = open_.back();
        Step step = step_on(known, call, order(known));
        std::uint64_t& word = step.after.hot_word;
        if (call == Call::put || call == Call::put_signal) step.after.pattern = random_.bits();
        if (call == Call::add || call == Call::fetch_add)
            word += step.operand;
        else if (call == Call::bitwise_xor)
            word ^= step.operand;
        else if (call != Call::fetch)
            word = step.operand;
        slot_of(known).last = step.after;
        // A fence orders the update of an nbi atomic, but not one that only reads.
        known = {known.slot, Promise::nothing, step.context, call == Call::fetch && step.nbi};
        return step;
    }

    void read() {
        Knowledge& known = open_.back();
        complete(known);
        const Step step = step_on(known, Call::get, any_context());
        known.context = step.context;
        known.reading = step.nbi;
        emit(step);
    }

    // Announces every slot that a flag set now would vouch for. Those are then left alone, as the watcher reads them.
    Notice& add_notice(int watcher, int context) {
        Notice notice{pe_, watcher, rooms_[watcher].flags++, random_.bits() | 1, {}};
        const int latest = open_.back().slot;
        std::erase_if(open_, [&](const Knowledge& known) {
            const bool fenced =
                known.promise == Promise::fenced && known.context == context && slot_of(known).owner == watcher;
            const bool announced = fenced || (known.promise == Promise::complete && known.slot == latest);
            if (announced) notice.slots.push_back(known.slot);
            return announced;
        });
        return plan_.notices.emplace_back(std::move(notice));
    }

    void notify(int watcher, int context) {
        const Notice& notice = add_notice(watcher, context);
        emit({.call = random_.one_of({Call::p, Call::set, Call::add, Call::signal_set, Call::signal_add}),
              .context = context,
              .pe = watcher,
              .flag = notice.flag,
              .operand = notice.value});
    }

    void notify_owner() {
        if (open_.back().promise == Promise::complete) emit(change(Call::put));
        const int context = order(open_.back());
        notify(slot_of(open_.back()).owner, context);
    }

    void notify_anyone() {
        if (open_.back().promise == Promise::complete) emit(change(Call::put));
        complete(open_.back());
        const int watcher = any_pe();
        notify(watcher, any_context());
    }

    void put_with_signal() {
        Step step = change(Call::put_signal);
        Notice& notice = add_notice(step.pe, step.context);
        notice.slots.push_back(step.slot);
        open_.pop_back();
        step.flag = notice.flag;
        step.operand = notice.value;
        step.adds = random_.one_in(2);
        emit(step);
    }

    void emit(const Step& step) {
        plan_.programs[pe_].push_back(step);
        for (Knowledge& known : open_) {
            if (known.context != step.context) continue;
            if (step.call == Call::quiet || (step.call == Call::pe_quiet && step.pe == slot_of(known).owner))
                known = {known.slot};
            else if (step.call == Call::fence && known.promise == Promise::nothing)
                known.promise = Promise::fenced;
        }
    }

    Plan& plan_;
    std::vector<Room>& rooms_;
    Random& random_;
    int pe_;
    std::size_t largest_;
    int favorite_target_ = 0;
    int favorite_context_ = 0;
    std::vector<Knowledge> open_;  // slots that no notice has announced
};

}  // namespace

Plan make_plan(Random& random, int pes, std::size_t largest) {
    Plan plan;
    plan.programs.resize(pes);
    std::vector<Room> rooms(pes);
    // A PE that does nothing but watch sees a flag at the first moment, which is when it could be too early.
    const int certain = random.below(pes);
    const int actions = std::min(40, static_cast<int>(flag_count) / pes);
    for (int pe = 0; pe < pes; ++pe)
        Author(plan, rooms, random, pe, largest).write_program(pe == certain || random.one_in(2) ? actions : 0);
    return plan;
}

std::string Plan::listing(int writer) const {
    constexpr std::array calls{"put",      "put_signal",    "p",           "get",       "set",
                               "add",      "xor",           "swap",        "fetch_add", "compare_swap",
                               "fetch",    "signal_set",    "signal_add",  "fence",     "quiet",
                               "pe_quiet", "session_start", "session_stop"};
    constexpr std::array memories{"heap", "static", "stack", "malloc"};
    std::ostringstream text;
    for (const Step& step : programs[writer]) {
        const bool has_buffer =
            step.slot >= 0 && step.call != Call::p && (step.call < Call::set || step.call >= Call::swap);
        text << "  context " << step.context << ": " << calls.at(static_cast<int>(step.call))
             << (has_buffer && step.nbi ? "_nbi" : "");
        if (step.call < Call::fence || step.call == Call::pe_quiet) text << " PE " << step.pe;
        if (step.slot >= 0)
            text << ", slot " << step.slot << " (" << slots[step.slot].size << " bytes, "
                 << memories.at(static_cast<int>(slots[step.slot].memory)) << ')';
        if (has_buffer) text << ", " << memories.at(static_cast<int>(step.buffer)) << " buffer";
        if (step.flag >= 0) text << ", flag " << step.flag;
        text << '\n';
    }
    return text.str();
}

}  // namespace model

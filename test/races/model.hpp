// The rules of order by brute force: a graph of all events, in which each access is compared with each earlier one. It
// has no clocks, and forgets nothing.
#pragma once

#include <array>
#include <bitset>
#include <set>

#include "program.hpp"

namespace races_test {

class Model {
public:
    // Returns the steps, this one included, whose accesses race with its own.
    std::set<int> take(const Step& step) {
        racers_.clear();
        step_ = step;
        Past& past = pasts_.at(static_cast<std::size_t>(step.thread));
        issue_ = mark(past);
        const auto on_origin = [&](Effect effect, int peer) {
            access(step.local, effect, past, step.is_blocking, peer);
        };
        switch (step.op) {
            case Op::load: on_origin(Effect::read, 0); break;
            case Op::store:
            case Op::flag:
                past = behind_fences(past, step.local.pe);
                on_origin(Effect::write, 0);
                break;
            case Op::put:
            case Op::put_signal: put(past); break;
            case Op::get:
                access(step.remote, Effect::read, past, step.is_blocking, step.remote.pe);
                on_origin(Effect::write, step.remote.pe);
                break;
            case Op::atomic: write_later(step.word, step.effect, behind_fences(past, step.word.pe), step.type); break;
            case Op::fetch: fetch(past); break;
            case Op::wait: observe(step.word, past); break;
            case Op::fence: fences_.push_back({step.pe(), step.context, issue_, past}); break;
            case Op::quiet:
            case Op::pe_quiet: quiet(past); break;
            case Op::acquire: past |= after_steps_.at(static_cast<std::size_t>(step.earlier)); break;
            case Op::release: break;
        }
        after_steps_.push_back(past);
        return racers_;
    }

private:
    // The events that precede one.
    using Past = std::bitset<512>;

    struct Access {
        int step, pe, context, peer;
        Span span;
        Effect effect;
        int type;
        bool is_over;            // as its call returns
        bool is_fenced = false;  // if a fence follows
        std::size_t issue, end;
        Past start, at_end;
        std::vector<std::pair<std::size_t, std::uint64_t>> observations{};  // the event, and the bytes seen to land
    };
    struct Fence {
        int pe, context;
        std::size_t event;
        Past past;
    };

    std::size_t mark(Past& past) { return past.set(events_), events_++; }
    [[nodiscard]] int number() const { return static_cast<int>(after_steps_.size()); }

    void compare(const Span& span, Effect effect, const Past& start, int type) {
        for (const Access& earlier : accesses_) {
            std::uint64_t common =
                earlier.span.pe == span.pe && !start[earlier.end] ? earlier.span.mask() & span.mask() : 0;
            for (const auto& [event, bytes] : earlier.observations)
                if (start[event]) common &= ~bytes;
            const bool one_writes = effect != Effect::read || earlier.effect != Effect::read;
            if (common != 0 && one_writes && (type == 0 || type != earlier.type) && earlier.step != number())
                racers_.insert(earlier.step);
        }
    }

    // One that is over precedes the rest of its thread, so `start` is then the thread's own past.
    Access& access(const Span& span, Effect effect, Past& start, bool is_over, int peer, int type = 0) {
        compare(span, effect, start, type);
        Past at_end = start;
        const std::size_t end = mark(at_end);
        if (is_over) start = at_end;
        return accesses_.emplace_back(Access{number(), step_.pe(), step_.context, peer, span, effect, type, is_over,
                                             false, issue_, end, start, at_end});
    }
    Access& write_later(const Span& span, Effect effect, Past start, int type) {
        Access& made = access(span, effect, start, false, span.pe, type);
        made.is_fenced = true;
        return made;
    }

    [[nodiscard]] Past behind_fences(const Past& past, int target) const {
        Past start = past;
        for (const Fence& fence : fences_)
            for (const Access& earlier : accesses_)
                if (past[fence.event] && fence.past[earlier.issue] && earlier.is_fenced && earlier.peer == target &&
                    fence.pe == step_.pe() && earlier.pe == fence.pe && fence.context == step_.context &&
                    earlier.context == fence.context)
                    start |= earlier.at_end;
        return start;
    }

    void put(Past& past) {
        access(step_.local, Effect::read, past, step_.is_blocking, step_.remote.pe);
        const Past start = behind_fences(past, step_.remote.pe);
        const Past delivered = write_later(step_.remote, Effect::write, start, 0).at_end;
        if (step_.op == Op::put) return;
        compare(step_.word, step_.effect, start, step_.type);
        // Whoever sees any byte of a signal knows all of it.
        Access& signal = write_later(step_.word, step_.effect, delivered, step_.type);
        signal.start = signal.at_end;
    }

    // Its own verdict does not rest on what it finds.
    void fetch(Past& past) {
        const int target = step_.word.pe;
        if (step_.is_blocking) past = behind_fences(past, target);
        const Past fenced = behind_fences(past, target);
        compare(step_.word, step_.effect, fenced, step_.type);
        observe(step_.word, past);
        if (step_.is_blocking) return void(access(step_.word, step_.effect, past, true, target, step_.type));
        write_later(step_.word, step_.effect, behind_fences(past, target), step_.type);
        access(step_.local, Effect::write, past, false, target);
    }

    void observe(const Span& word, Past& past) {
        const std::size_t event = mark(past);
        std::uint64_t open = word.mask();
        for (auto write = accesses_.rbegin(); write != accesses_.rend(); ++write) {
            const std::uint64_t bytes = write->span.pe == word.pe ? write->span.mask() & open : 0;
            if (bytes == 0 || write->effect == Effect::read) continue;
            past |= write->start;
            write->observations.emplace_back(event, bytes);
            if (write->effect == Effect::write) open &= ~bytes;
        }
    }

    void quiet(Past& past) const {
        const Past before = past;
        for (const Access& earlier : accesses_)
            if (earlier.pe == step_.pe() && earlier.context == step_.context && before[earlier.issue] &&
                !earlier.is_over && (step_.op == Op::quiet || earlier.peer == step_.remote.pe))
                past |= earlier.at_end;
    }

    std::array<Past, most_pes * threads_per_pe> pasts_{};
    std::vector<Past> after_steps_;
    std::vector<Access> accesses_;
    std::vector<Fence> fences_;
    std::size_t events_ = 0;
    Step step_;
    std::size_t issue_ = 0;
    std::set<int> racers_;
};

}  // namespace races_test

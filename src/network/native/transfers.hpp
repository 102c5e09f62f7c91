// Carries out puts, gets and atomics as the provider's own operations, a stripe at a time, and proves them delivered.
#pragma once

#include "network/native/run.hpp"

namespace railshmem {

class NativeTransfers {
public:
    NativeTransfers(const Setup& setup, Rails& rails);

    // What the next stripe would ask of a link whose window has not grown.
    [[nodiscard]] Load next_load(const Request& transfer) const;

    // Posts the transfer itself, or a stripe from its front. `account` counts the stripes toward its peer. `time` is 0
    // for a small one that is not to be timed.
    struct Posted {
        Start start;
        Request* request = nullptr;
    };
    Posted start(Request& transfer, Link& link, unsigned& account, Seconds time, Rails& rails);

    // For one that it has posted with no completion, once that has left its stream's queue.
    void await_follower(Request& silent);
    // Whether its completion does what a flush would.
    [[nodiscard]] bool proves_earlier(const Request& request) const {
        return keeps_order_ && request.kind.form == Form::write && !request.rare.is_silent &&
               !request.rare.writes_device;
    }

    // What a completion means.
    enum class Progress {
        none,
        acknowledged,  // on some NICs a write completes before it is visible, which a later flush proves
        delivered,
    };
    Progress completed(Request& request, Rails& rails);
    // The provider has given it back, or will never report it.
    void failed(Request& request, Rails& rails);
    // It has failed or was acknowledged, and its link has no more to do with it.
    void take_back(Request& request);
    void give_back(Request& stripe, unsigned& account);
    [[nodiscard]] std::span<Request> stripes() const { return stripes_.touched(); }

    // Runs.

    [[nodiscard]] bool suits_run(Run::Kind kind, std::size_t size) const {
        return size - sizes_of(kind).least <= sizes_of(kind).span && runs_.available() > 0;
    }
    // Null if the rail has no room.
    Run* open_run(Run::Kind kind, Link& link, Location place, unsigned length, Rails& rails);
    // It takes no more operations. One that has none is given back.
    Progress close_run(Run& run, Rails& rails);
    // It is closed, and all its operations have completed.
    Progress end_run(Run& run, Rails& rails);
    void give_back(Run& run) { runs_.give_back(&run); }
    // Null unless the context of a completion is such an operation's.
    [[nodiscard]] Run::Entry* entry_of(void* context) const {
        return Extent{runs_.bytes().data(), runs_.bytes().size()}.holds(context, 0) ? static_cast<Run::Entry*>(context)
                                                                                    : nullptr;
    }

    // A flush is a read behind all writes so far on a link. One that the rail refuses is tried again.
    [[nodiscard]] bool has_needed_flushes() const { return has_needed_flushes_; }
    void flush(const Peer& peer, Rails& rails);
    // The next write that is proven on the link, or null.
    Request* take_proven(Link& link, Rails& rails);

    // Calls the action for the request of each run of puts that the NIC has counted.
    template <class Action>
    void collect_counted(Rails& rails, const Action& action);
    // A counter cannot say which writes are done, so it must catch up with all. After two ticks, new ones wait for
    // that.
    [[nodiscard]] bool holds_back_writes(const Link& link) const { return draining_ >> link.rails.local & 1; }
    // Returns whether any are held back.
    bool tick() { return (draining_ = std::exchange(overdue_, uncounted_rails_)) != 0; }

    [[nodiscard]] bool has_chores() const { return uncounted_rails_ != 0 || !unread_.empty() || !unflushed_.empty(); }
    // The reads that the rail has refused.
    void retry_reads(Rails& rails);

private:
    [[nodiscard]] std::size_t next_size(const Request& transfer, Link& link, std::size_t most) const;
    [[nodiscard]] const Run::Sizes& sizes_of(Run::Kind kind) const {
        return kind == Run::puts ? put_sizes_ : other_sizes;
    }
    void prepare(Run& run, Run::Kind kind, Link& link, Location place, Rails& rails) const;
    bool may_be_silent(const Request& write, Link& link) const;
    Progress await_flush(Request& write, Rails& rails);
    void flush(Link& link, Rails& rails);
    static bool post_flush(Link& link, Rails& rails);
    static long post(Request& request, Link& link, Rails& rails);
    static void leave_link(Request& request);

    std::size_t stripe_size_;
    std::size_t max_transfer_;
    bool needs_flushes_;  // even a write with a completion
    bool keeps_order_;    // a completion proves the writes before it
    bool has_needed_flushes_ = needs_flushes_;
    static constexpr Run::Sizes other_sizes{1, Run::largest - 1};
    Run::Sizes put_sizes_;
    Pool<Run> runs_;
    std::vector<void*> run_descriptors_;  // by rail
    Pool<Request> stripes_;
    Pool<Buffer> bounces_;
    unsigned bounces_taken_ = 0;
    Table<const Link*, RequestQueue> unproven_;
    std::vector<Request*> unread_;  // writes to a GPU, whose read the rail has refused
    std::vector<Link*> unflushed_;  // the same for a flush
    RequestQueue uncounted_;
    RailSet uncounted_rails_ = 0;
    RailSet overdue_ = 0;
    RailSet draining_ = 0;
};

template <class Action>
void NativeTransfers::collect_counted(Rails& rails, const Action& action) {
    for (RailSet left = uncounted_rails_; left != 0; left &= left - 1) {
        const auto rail = static_cast<std::size_t>(std::countr_zero(left));
        if (rails[rail].rail.counters().value_or(std::array<std::uint64_t, 2>{})[outward] < rails[rail].writes)
            continue;
        for (RailSet* set : {&uncounted_rails_, &overdue_, &draining_}) *set &= ~(RailSet{1} << rail);
        uncounted_.for_each([&](Request& counted) {
            if (counted.link->rails.local != rail) return;
            uncounted_.remove(&counted);
            counted.link->answered();
            rails[rail].traffic.completed[outward] += counted.kind.calls;
            leave_link(counted);
            action(counted);
        });
    }
}

}  // namespace railshmem

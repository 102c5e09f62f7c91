#include "races/report.hpp"

#include "base/printable.hpp"
#include "comm/routes.hpp"
#include "memory/block_register.hpp"
#include "races/sites.hpp"

namespace railshmem::races {
namespace {

struct Party {
    Party(JobState& job, const Access& its)
        : access(its), stream(job.meaning(its.component)), site(Sites::read(job.pe(stream.pe), its.site)) {}

    [[nodiscard]] bool outlasts_call() const { return stream.context != 0; }
    [[nodiscard]] bool is_request() const { return site.routine.ends_with("_nb"); }
    [[nodiscard]] bool is_atomic() const { return access.type != not_atomic; }
    [[nodiscard]] const char* quiet() const {
        return stream.context == default_context_number ? "shmem_quiet" : "shmem_ctx_quiet on its context";
    }
    [[nodiscard]] const char* operation() const {
        if (site.routine.find("_get") != std::string::npos) return "get";
        return site.routine.find("_put") == std::string::npos && !site.routine.ends_with("_p") ? "atomic" : "put";
    }
    [[nodiscard]] std::string text() const {
        constexpr std::array verbs{"reads", "updates", "writes"};
        return printable(concat("PE ", stream.pe, ' ', verbs.at(static_cast<std::size_t>(access.kind)), " it in ",
                                site.routine, ' ', text_of(call)));
    }
    // Without lines, only the address tells two calls of a function apart.
    [[nodiscard]] std::size_t line() const {
        const std::uint64_t address = call.line == 0 && site.path.size() > 1 ? site.path[1].offset : 0;
        return std::hash<std::string>()(concat(call.file, ':', call.line, ':', address));
    }

    Access access;
    JobState::Meaning stream;
    Site site;
    SourceLine call = caller_in(site.path);
};

std::string memory_of(const Race& race) {
    if (race.owner == Bytes::is_private)
        return concat("the buffer at ", Address{std::bit_cast<const void*>(race.first_byte)});
    const Location location{race.first_byte};
    std::string name;
    if (location.segment() == data_segment)
        name = variable_at(place_of(routes.segments[data_segment].base + location.offset()));
    else if (const BlockRegister* blocks = routes.blocks[location.segment() == device_segment];
             blocks && location.segment() != supplied_segment)
        name = blocks->describe(location.offset());
    return name.empty() ? location.text() : name;
}

std::string what_is_missing(const Race& race, const Party& earlier, const Party& later) {
    if (earlier.is_atomic() && later.is_atomic())
        return "Atomics exclude each other only if they are the library's, and of one type and size. Use one type, or "
               "order them.";
    if (!earlier.outlasts_call() || !race.was_issued) {
        if (earlier.is_atomic() || later.is_atomic())
            return "Nothing orders them, and an atomic excludes only other atomics. Use atomics for both, or order "
                   "them.";
        return "Nothing orders them. Complete one, and let the other follow a barrier, a signal, a flag or a lock.";
    }
    if (earlier.is_request()) return "The collective has its buffers until shmemx_req_wait, or a test that succeeds.";
    const std::string rule = concat("The ", earlier.operation(), " is complete only after ", earlier.quiet());
    if (race.was_fenced && earlier.access.fenced_on == 0)
        return rule + "; a fence completes nothing, and does not order a get or the use of a buffer.";
    if (race.was_fenced) return rule + "; a fence orders only later puts and atomics of its context to the same PE.";
    if (earlier.stream.pe == later.stream.pe && earlier.access.fenced_on != 0 &&
        earlier.access.fenced_on == later.access.fenced_on)
        return "Operations to one PE may pass each other. Put a fence or a quiet between them.";
    if (earlier.stream.pe == later.stream.pe || !race.last_order) return rule + '.';
    const std::string_view order = race.last_order;
    if (order.find("wait") != std::string::npos || order.find("test") != std::string::npos ||
        order.find("signal") != std::string::npos || !order.starts_with("shmem"))
        return concat(rule, "; what ", order, " saw may have passed it. Put a fence or a quiet before the flag.");
    return concat(rule, "; ", order, " does not complete it.");
}

}  // namespace

void Reporter::report(const Race& race) {
    const std::lock_guard lock(mutex_);
    const auto other = static_cast<std::uint32_t>(job_.meaning(race.earlier.component).pe);
    if (!seen_.insert({other, race.earlier.site, race.later.site}).second) return;
    const Party earlier(job_, race.earlier);
    const Party later(job_, race.later);
    if (!job_.is_new_race(earlier.line() + later.line())) return;
    write_line(concat("race on ", printable(memory_of(race)), ", on PE ",
                      race.owner == Bytes::is_private ? routes.me : race.owner, "\n  ", earlier.text(), "\n  ",
                      later.text(), "\n  ", what_is_missing(race, earlier, later)));
}

}  // namespace railshmem::races

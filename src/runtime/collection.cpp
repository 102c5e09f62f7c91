#include "runtime/collection.hpp"

#include <numeric>

namespace railshmem {
namespace {

constexpr std::uint64_t last_round = UINT64_MAX;
constexpr std::size_t part_size = std::tuple_size_v<decltype(Board::part)> * Page::capacity;
// An order for a part has a serial number above the index of the part.
constexpr unsigned part_bits = 20;
// A scheduler that has sent SIGTERM allows some seconds more.
constexpr Seconds grace_period = 3;
// A job's PEs get such a signal at about the same time, and one collection serves them all.
constexpr Seconds freshness = 5;

template <class Done>
bool comes_true(Seconds limit, const Done& done) {
    for (const Seconds start = now(); !done(); sleep_for(std::clamp((now() - start) / 8, 1e-4, 1e-2)))
        if (now() - start > limit) return false;
    return true;
}

std::string_view own_bytes() {
    std::size_t size = 0;
    const auto* bytes = static_cast<const char*>(collector.give(&size));
    return {bytes, size};
}

void tell_all(const std::uint64_t& word, std::uint64_t value) {
    std::vector<int> left(routes.pes - 1);
    std::iota(left.begin(), left.end(), 1);
    comes_true(grace_period, [&] {
        std::erase_if(left, [&](int pe) { return post_word(pe, word, value); });
        return left.empty();
    });
}

}  // namespace

void Collection::start(bool is_expected) {
    if (collector.start)
        collector.start(routes.me, static_cast<int>(routes.pes));
    else if (is_expected && routes.me == 0)
        warn("there will be no profile. It needs librailshmem-profile.so in LD_PRELOAD, as oshrun --profile arranges, ",
             "and a program that is linked with the shared library.");
}

void Collection::finish(Seconds limit) {
    if (!collector.give) return;
    const std::lock_guard lock(mutex_);
    routes.me == 0 ? lead(last_round, limit) : follow(last_round, 15 * limit);
}

bool Collection::request() {
    if (!collector.give) return false;
    const Seconds start = now();
    const auto is_done = [&] { return ended_ != 0 && ended_ > start - freshness; };
    return is_done() || (comes_true(grace_period, [&] { return post_word(0, board_.collection_wanted, 1); }) &&
                         comes_true(5 * grace_period, is_done));
}

void Collection::serve() {
    const std::unique_lock lock(mutex_, std::try_to_lock);
    if (!lock || round_ == last_round) return;
    if (const std::uint64_t begun = load_word(&board_.collection_begun); begun > round_)
        follow(begun, 5 * grace_period);
    if (load_word(&board_.collection_wanted) == 0) return;
    lead(round_ + 1, grace_period);
    store_word<std::uint64_t>(&board_.collection_wanted, 0);
}

void Collection::lead(std::uint64_t round, Seconds limit) {
    round_ = round;
    if (round != last_round) tell_all(board_.collection_begun, round);
    const std::string_view own = own_bytes();
    collector.take(0, own.data(), own.size());
    std::vector<int> missing;
    // Once one is missing, the others have had their time.
    for (int pe = 1; pe < static_cast<int>(routes.pes); ++pe) {
        std::uint64_t& size = board_.inbox(pe).collected;
        const bool has_come = comes_true(missing.empty() ? limit : 0, [&] { return load_word(&size) != 0; });
        std::string bytes = has_come ? fetch(pe, load_word(&size) - 1) : "";
        if (bytes.size() + 1 != load_word(&size)) missing.push_back(pe), bytes.clear();
        if (round != last_round) store_word<std::uint64_t>(&size, 0);
        collector.take(pe, bytes.data(), bytes.size());
    }
    if (!missing.empty()) warn("the profile lacks ", pes_text(missing), ", which did not answer.");
    tell_all(board_.collection_ended, round);
    for (int pe = 1; pe < static_cast<int>(routes.pes) && missing.empty(); ++pe)
        if (!comes_true(grace_period, [&] { return !is_posting(pe); })) break;
    ended_ = now();
}

// Empty if the PE stops answering.
std::string Collection::fetch(int pe, std::size_t size) {
    std::string bytes;
    for (std::uint64_t index = 0; bytes.size() < size; ++index) {
        const std::uint64_t order = ++parts_ << part_bits | index;
        if (!comes_true(grace_period, [&] { return post_word(pe, board_.part_wanted, order); })) return {};
        for (auto page = board_.part.begin(); page != board_.part.end() && bytes.size() < size; ++page) {
            const auto text = comes_true(5 * grace_period, [&] { return load_word(&page->tag) == order; })
                                  ? page->read()
                                  : std::nullopt;
            if (!text) return {};
            bytes += *text;
        }
    }
    return bytes;
}

// If PE 0 is still in an earlier round, that gets our bytes too, and forgets their size.
void Collection::follow(std::uint64_t round, Seconds limit) {
    round_ = round;
    const std::string_view own = own_bytes();
    std::optional<std::uint64_t> told_after;
    comes_true(limit, [&] {
        const std::uint64_t ended = load_word(&board_.collection_ended);
        if (ended >= round) return true;
        if (told_after != ended && post_word(0, board_.inbox(routes.me).collected, own.size() + 1)) told_after = ended;
        const std::uint64_t order = load_word(&board_.part_wanted);
        if (std::exchange(parts_, order) == order) return false;
        std::size_t at = order % (1U << part_bits) * part_size;
        for (auto page = board_.part.begin(); page != board_.part.end() && at < own.size(); at += Page::capacity)
            post_page(0, *page++, own.substr(at, Page::capacity), order);
        return false;
    });
    ended_ = now();
}

}  // namespace railshmem

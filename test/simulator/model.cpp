#include "model.hpp"

#include <algorithm>

namespace simulator {

constexpr std::uint64_t newer_word = 6;

bool Effect::has_landed() const {
    for (std::size_t i = count; i-- > 0 && !was_seen;)
        if (words[i * stride] != word_of(name, first_index + i)) return false;
    return was_seen = true;
}

bool Effect::has_begun() const { return words[0] != 0 || words[(count - 1) * stride] != 0; }

void Effect::write_over() const {
    if (std::exchange(is_written_over, true)) return;
    for (std::size_t i = 0; i < count; ++i) words[i * stride] = newer_word;
}

Effect& History::call(Effect effect) {
    effect.called = fences_;
    Effect& kept = effects_.emplace_back(effect);
    if (kept.kind != Effect::Kind::get) pending_[kept.target].push_back(&kept);
    return kept;
}

std::string History::describe(const Effect& effect) const {
    constexpr std::array kinds{"put", "atomic", "signal", "get"};
    return railshmem::concat("the ", kinds.at(static_cast<std::size_t>(effect.kind)), " of ", effect.count,
                             " words that PE ", pe_, " sent to PE ", effect.target, " after ", effect.called,
                             " fences");
}

std::vector<const Effect*> History::owed(int target) const {
    std::vector<const Effect*> owed;
    for (const Effect& effect : effects_)
        if (!effect.is_written_over && effect.returned != UINT64_MAX && (target < 0 || effect.target == target))
            owed.push_back(&effect);
    return owed;
}

void History::require_landed(const Effect& effect, const char* when) const {
    if (!effect.has_landed()) railshmem::fail(describe(effect), " is missing or wrong ", when);
    effect.write_over();
}

void History::check_order(int target) {
    const auto found = pending_.find(target);
    if (found == pending_.end()) return;
    const Effect* missing = nullptr;  // the one that most others must follow
    std::erase_if(found->second, [&](const Effect* effect) {
        if (effect->has_begun()) {
            if (missing && missing->returned < effect->called)
                railshmem::fail(describe(*effect), " has passed ", describe(*missing));
            if (effect->data) require_landed(*effect->data, "when its signal shows");
            if (effect->has_landed()) {
                effect->write_over();
                return true;
            }
        }
        if (!missing || effect->returned < missing->returned) missing = effect;
        return false;
    });
}

void History::check_all() {
    for (const Effect& effect : effects_) {
        effect.was_seen = effect.is_written_over;
        require_landed(effect, "at the end");
        for (std::size_t i = 0; i < effect.count; ++i)
            if (effect.words[i * effect.stride] != newer_word) railshmem::fail(describe(effect), " has landed again");
    }
}

}  // namespace simulator

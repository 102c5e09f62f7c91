// A program that was not instrumented may poll its memory, or store a flag through a pointer, without our seeing it. So
// each word that another PE has written counts as a flag that has been seen, unless the library has been asked to watch
// it.
//
// That orders what was fenced or completed before the flag. It proves the word itself only to the next write of it by
// the same PE, and only by way of an answer, or a missing quiet would never show.
#include "races/thread.hpp"

namespace railshmem::races {

void Thread::note_word(const Bytes& word, const Access& write) {
    if (!process_.has_unseen_polls || !write.is_word || word.owner == process_.me) return;
    PeState& owner = job_.pe(word.owner);
    owner.last_words[write.signal != 0 ? write.signal : write.component] = {word.start, write};
    ++owner.words_written;
}

void Thread::may_have_polled(bool answers) {
    PeState& own = job_.pe(process_.me);
    if (own.words_written == words_polled_.at(answers)) return;
    const std::lock_guard lock(own.lock);
    words_polled_.at(answers) = own.words_written;
    const char* last_order = last_order_;
    for (std::size_t index = job_.components(); index > 0; --index) {
        const auto& [word, write] = own.last_words[index];
        if (write.time == 0 || watched_word(word) == word + 1) continue;
        if (flags_seen_.raise(index, write.time)) acquire_start(write);
        if (answers && job_.meaning(write.component).context != 0 &&
            clock_.raise(job_.toward(own.answered[write.component], write.component), write.time))
            changed();
    }
    last_order_ = last_order;
}

void Thread::may_store_flags() {
    for (int pe = 0; pe < process_.pes; ++pe) {
        if (pass_fences(clock_, process_.me, default_context_number, pe)) changed();
        Access write = access_for({0}, Kind::write, pe, true);
        write.is_word = true;
        const std::lock_guard lock(job_.pe(pe).lock);
        note_word({pe, UINT64_MAX / 2}, write);
    }
    tick();
}

bool Thread::is_answered_before(const Access& earlier, const Access& later) const {
    return earlier.is_word && later.is_word && job_.meaning(earlier.component).pe == process_.me &&
           clock_[job_.pe(earlier.peer).answered[earlier.component]] >= earlier.time;
}

}  // namespace railshmem::races

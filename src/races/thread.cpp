// Operations, and how order passes from thread to thread.
#include "races/thread.hpp"

namespace railshmem::races {

Thread::~Thread() {
    const std::lock_guard lock(process_.lock);
    if (own_ != 0) process_.ended_threads.push_back(own_);
}

// To continue an ended thread's times is to come after it, which is exact only if this one does.
void Thread::begin() {
    if (history_) [[likely]]
        return;
    const std::lock_guard lock(process_.lock);
    std::vector<Component>& ended = process_.ended_threads;
    auto reused = std::find_if(ended.begin(), ended.end(),
                               [&](Component thread) { return clock_[thread] + 1 >= job_.history(thread).now; });
    if (reused == ended.end() && ended.size() >= 32) reused = ended.begin();
    own_ = reused == ended.end() ? job_.add_thread(process_.me) : *reused;
    if (reused != ended.end()) ended.erase(reused);
    history_ = &job_.history(own_);
    now_ = history_->now.load();
    history_->clock_at(now(), scratch_);
    clock_.join(scratch_);
    tick();
}

void Thread::tick() {
    if (!history_) return;
    now_.store(now() + 1, std::memory_order_relaxed);
    history_->now.store(now(), std::memory_order_relaxed);
    clock_.raise(own_, now());
}

void Thread::changed() {
    is_published_ = false;
    tick();
}

void Thread::publish() {
    begin();
    if (!std::exchange(is_published_, true)) history_->add(clock_, now());
}

Access Thread::access_for(const Call& call, Kind kind, int peer, bool is_over) {
    kind == Kind::read ? begin() : publish();
    return {now(), call.site, is_over ? own_ : job_.stream(own_, call.context), 0, static_cast<std::int16_t>(peer),
            kind};
}

void Thread::touch(const Call& call, const Bytes& bytes, Kind kind) {
    check(bytes, access_for(call, kind, process_.me, call.is_blocking));
}

void Thread::store(std::uint32_t site, const Bytes& bytes) {
    if (bytes.owner != Bytes::is_private && pass_fences(clock_, process_.me, default_context_number, bytes.owner))
        changed();
    touch({site}, bytes, Kind::write);
}

void Thread::store_flag(std::uint32_t site, const Bytes& bytes) {
    store(site, bytes);
    tick();
}

void Thread::put(const Call& call, const Bytes& to, const Bytes& from, Act act, const Word* signal) {
    check(from, access_for(call, Kind::read, to.owner, call.is_blocking));
    Access write = access_for(call, Kind::write, to.owner, false);
    write.fenced_on = call.context;
    write.is_word = to.count == 1 && to.size <= 8 && !signal;
    if (signal) write.signal = job_.signal(write.component);
    const std::lock_guard lock(job_.pe(to.owner).lock);
    check_locked(to, write);
    if (signal) {
        write.kind = signal->kind;
        write.type = signal->type;
        write.is_word = true;
        check_locked(signal->bytes, write);
    }
    note_word(signal ? signal->bytes : to, write);
    act();
    tick();
}

void Thread::get(const Call& call, const Bytes& to, const Bytes& from) {
    check(from, access_for(call, Kind::read, from.owner, call.is_blocking));
    check(to, access_for(call, Kind::write, from.owner, call.is_blocking));
    tick();
}

// It is checked before it learns from the old value, since it might as well have come first.
void Thread::atomic(const Call& call, const Word& word, const Bytes* result, Act act) {
    const int target = word.bytes.owner;
    const bool is_over = result && call.is_blocking;
    if (is_over && pass_fences(clock_, process_.me, call.context, target)) changed();
    const auto access_now = [&] {
        Access access = access_for(call, word.kind, target, is_over);
        access.type = word.type;
        access.fenced_on = call.context;
        access.is_word = word.kind != Kind::read;
        return access;
    };
    std::unique_lock lock(job_.pe(target).lock);
    if (result) {
        check_locked(word.bytes, access_now(), false);
        observe_locked(word.bytes, false);
    }
    const Access access = access_now();
    check_locked(word.bytes, access);
    note_word(word.bytes, access);
    act();
    lock.unlock();
    if (result && !is_over) check(*result, access_for(call, Kind::write, target, false));
    tick();
}

void Thread::look(const Bytes& word, FunctionRef<bool> load) {
    const std::lock_guard lock(job_.pe(word.owner).lock);
    watched_word(word.start) = word.start + 1;
    if (load()) observe_locked(word, false);
}

void Thread::looked(const Bytes& word) {
    const std::lock_guard lock(job_.pe(word.owner).lock);
    observe_locked(word, true);
}

void Thread::fence(std::uint8_t context) {
    job_.for_streams(process_.me, context,
                     [&](Component stream) { clock_.raise(stream + 1U, clock_[job_.history(stream).component]); });
    changed();
}

void Thread::quiet(std::uint8_t context, int pe) {
    PrivateBuffers& buffers = process_.buffers;
    const std::lock_guard lock(buffers.lock);
    const bool had_buffers = !buffers.latest.empty();
    job_.for_streams(process_.me, context, [&](Component stream) {
        const Time time = clock_[job_.history(stream).component];
        const Component complete = pe < 0 ? stream : job_.toward(job_.pe(pe).completed[stream], stream);
        clock_.raise(complete, time);
        buffers.done.raise(complete, time);
        if (const auto found = buffers.latest.find(complete); found != buffers.latest.end() && found->second <= time)
            buffers.latest.erase(found);
    });
    changed();
    if (!had_buffers || !buffers.latest.empty()) return;
    buffers.shadow.clear();
    buffers.start = buffers.end = 0;
    process_.buffers_changed();
}

// An operation toward the target has landed, and with it the PE's writes there that a fence had put before it.
bool Thread::pass_fences(const VectorClock& fences, int pe, std::uint8_t context, int target) {
    bool has_changed = false;
    job_.for_streams(pe, context, [&](Component stream) {
        if (const Time time = fences[stream + 1U]; time > clock_[stream])
            has_changed |= clock_.raise(job_.toward(job_.pe(target).landed[stream], stream), time);
    });
    return has_changed;
}

Moment Thread::release() {
    publish();
    const Moment moment{own_, now()};
    tick();
    return moment;
}

void Thread::acquire(Moment moment) {
    if (clock_[moment.thread] >= moment.time) return;
    job_.history(moment.thread).clock_at(moment.time, scratch_);
    scratch_.raise(moment.thread, moment.time);
    acquire(scratch_);
}

void Thread::release(VectorClock& object) {
    object.join(clock_);
    tick();
}

void Thread::acquire(const VectorClock& object) {
    if (!clock_.join(object)) return;
    last_order_ = routine;
    changed();
}

void Thread::release(const Bytes& word, Kind kind) {
    Access access = access_for({0}, kind, word.owner, true);
    access.type = library_type;
    check(word, access);
    tick();
}

void Thread::acquire_start(const Access& write) {
    History& writer = job_.history(write.component);
    writer.clock_at(write.time, scratch_);
    scratch_.raise(writer.component, write.time);
    scratch_.raise(write.signal, write.time);
    acquire(scratch_);
    if (write.fenced_on != 0 && pass_fences(scratch_, job_.meaning(write.component).pe, write.fenced_on, write.peer))
        changed();
}

// The value comes from the newest write and the updates since.
void Thread::observe_locked(const Bytes& word, bool sees_overwritten) {
    begin();
    PeState& owner = job_.pe(word.owner);
    word.for_lines([&](std::uint64_t line, std::uint64_t open) {
        owner.shadow.for_records(line, [&](Shadow::Record& record) {
            const std::uint64_t mask = record.access.kind == Kind::read ? 0 : record.mask & open;
            if (record.access.kind == Kind::write && !sees_overwritten) open &= ~mask;
            if (mask == 0 || is_complete(record.access, clock_) || unseen(owner.shadow, record, mask) == 0) return;
            acquire_start(record.access);
            if (!is_complete(record.access, clock_)) owner.shadow.add_observation(record, mask, {now(), 0, own_});
        });
        if (open == 0 || !owner.has_forgotten) return;
        scratch_.clear();
        for (std::size_t component = 1; component < most_components && owner.forgotten[component] != 0; ++component)
            scratch_.raise(component, owner.forgotten[component]);
        acquire(scratch_);
    });
}

}  // namespace railshmem::races

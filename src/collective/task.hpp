// A collective algorithm is a coroutine, so that one text serves the blocking and the non-blocking form. It starts when
// it is called. In a blocking call its waits block, so it has ended when it returns.
#pragma once

#include <array>
#include <coroutine>
#include <memory>
#include <utility>

#include "base/error.hpp"

// GCC takes a promise's operator new for the wrong one if it is a template, and the frames that it makes in a source
// that is included in a unit for classes of a header.
#if !defined(__clang__)
#pragma GCC diagnostic ignored "-Wmismatched-new-delete"
#pragma GCC diagnostic ignored "-Wsubobject-linkage"
#endif

namespace railshmem {

// Room for elements of any type. In a coroutine GCC ignores the alignment of a variable, but not that of its type.
template <std::size_t size>
struct alignas(16) AlignedBytes : std::array<std::byte, size> {};

// The frames of the one collective that a group runs. They end in the reverse of their order.
class FrameStack {
public:
    void* push(std::size_t size) {
        size = (size + 2 * header - 1) / header * header;
        if (!bytes_) [[unlikely]]
            bytes_ = std::make_unique_for_overwrite<std::byte[]>(capacity);
        const bool fits = used_ + size <= capacity;
        auto* start = fits ? &bytes_[std::exchange(used_, used_ + size)] : new std::byte[size];
        *reinterpret_cast<FrameStack**>(start) = fits ? this : nullptr;
        return start + header;
    }
    static void pop(void* frame) {
        std::byte* start = static_cast<std::byte*>(frame) - header;
        FrameStack* stack = *reinterpret_cast<FrameStack**>(start);
        stack ? void(stack->used_ = static_cast<std::size_t>(start - stack->bytes_.get())) : delete[] start;
    }

private:
    static constexpr std::size_t capacity = 8 << 10;
    static constexpr std::size_t header = 16;

    std::unique_ptr<std::byte[]> bytes_;
    std::size_t used_ = 0;
};

// The first argument of a coroutine, or its object, is the group or has `frames()` like it. Await each in the statement
// that calls it.
class [[nodiscard]] Task {
public:
    // NOLINTBEGIN(readability-convert-member-functions-to-static)
    struct promise_type {
        static void* operator new(std::size_t size, const auto& first, const auto&... /*rest*/) {
            return first.frames().push(size);
        }
        static void operator delete(void* frame) { FrameStack::pop(frame); }  // NOLINT(misc-new-delete-overloads)

        Task get_return_object() { return Task(std::coroutine_handle<promise_type>::from_promise(*this)); }
        std::suspend_never initial_suspend() noexcept { return {}; }
        std::suspend_always final_suspend() noexcept { return {}; }
        void return_void() {}
        void unhandled_exception() {
            ending_job_on_error([] { throw; });
        }

        std::coroutine_handle<promise_type> caller = nullptr;  // once that has had to wait
    };
    // NOLINTEND(readability-convert-member-functions-to-static)
    using Handle = std::coroutine_handle<promise_type>;

    // One that has nothing to do.
    Task() = default;
    Task(Task&& other) noexcept : handle_(std::exchange(other.handle_, nullptr)) {}
    Task& operator=(Task&& other) noexcept {
        std::swap(handle_, other.handle_);
        return *this;
    }
    ~Task() {
        if (handle_) handle_.destroy();
    }

    [[nodiscard]] bool is_done() const { return !handle_ || handle_.done(); }
    // Goes on with one that has waited, and with its callers as they end.
    static void resume(Handle waiting) {
        for (waiting.resume(); waiting.done() && waiting.promise().caller; waiting.resume())
            waiting = waiting.promise().caller;
    }

    [[nodiscard]] bool await_ready() const { return is_done(); }
    void await_suspend(Handle caller) const { handle_.promise().caller = caller; }
    void await_resume() const {}

private:
    explicit Task(Handle handle) : handle_(handle) {}

    Handle handle_ = nullptr;
};

}  // namespace railshmem

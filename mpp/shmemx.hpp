// A thin C++17 layer over OpenSHMEM: transfers of any type, symmetric containers, and owners of handles.
// See shmemx.hpp(3).
#ifndef RAILSHMEM_SHMEMX_HPP
#define RAILSHMEM_SHMEMX_HPP

#include <shmemx.h>

#include <cstdint>
#include <cstring>
#include <iterator>
#include <memory>
#include <new>
#include <stdexcept>
#include <type_traits>
#include <utility>

namespace shmemx {
namespace detail {

template <class Range>
using element_of = std::remove_pointer_t<decltype(std::data(std::declval<Range&>()))>;

// Callers go on only if this is true, so that a wrong type costs one error.
template <class T, class Other = T>
constexpr bool is_sendable() {
    constexpr bool is_same = std::is_same_v<T, std::remove_const_t<Other>>;
    static_assert(is_same, "shmemx: the destination must be writable, and have the element type of the source");
    static_assert(!is_same || std::is_trivially_copyable_v<T>,
                  "shmemx: only trivially copyable types can travel between PEs; send the object's contents");
    return is_same && std::is_trivially_copyable_v<T>;
}

template <class Handle, class Result, Result (*release)(Handle)>
class owner {
public:
    owner() = default;
    owner(owner&& other) noexcept : handle_(std::exchange(other.handle_, nullptr)) {}
    owner& operator=(owner&& other) noexcept {
        owner taken(std::move(other));
        std::swap(handle_, taken.handle_);
        return *this;
    }
    ~owner() {
        int is_initialized = 0;  // shmem_finalize has released all
        shmem_query_initialized(&is_initialized);
        if (handle_ && is_initialized) release(handle_);
    }

    operator Handle() const { return handle_; }
    explicit operator bool() const { return handle_ != nullptr; }

protected:
    Handle handle_ = nullptr;
};

inline int wait_for(shmemx_req_h handle) { return shmemx_req_wait(&handle); }

}  // namespace detail

// The remote side is a pointer to symmetric memory, and the local side a span, a vector or an array.

template <class T, class Range, class Element = detail::element_of<const Range>>
RAILSHMEM_INLINE void put(T* dest, const Range& source, int pe, shmem_ctx_t ctx = SHMEM_CTX_DEFAULT) {
    if constexpr (detail::is_sendable<T, Element>())
        shmem_ctx_putmem(ctx, dest, std::data(source), std::size(source) * sizeof(T), pe);
}

template <class T, class Range, class Element = detail::element_of<const Range>>
RAILSHMEM_INLINE void put_nbi(T* dest, const Range& source, int pe, shmem_ctx_t ctx = SHMEM_CTX_DEFAULT) {
    if constexpr (detail::is_sendable<T, Element>())
        shmem_ctx_putmem_nbi(ctx, dest, std::data(source), std::size(source) * sizeof(T), pe);
}

template <class T, class Range, class Element = detail::element_of<const Range>>
RAILSHMEM_INLINE void put_signal(T* dest, const Range& source, std::uint64_t* signal, std::uint64_t value,
                                 int operation, int pe, shmem_ctx_t ctx = SHMEM_CTX_DEFAULT) {
    if constexpr (detail::is_sendable<T, Element>())
        shmem_ctx_putmem_signal(ctx, dest, std::data(source), std::size(source) * sizeof(T), signal, value, operation,
                                pe);
}

template <class T, class Range, class Element = detail::element_of<const Range>>
RAILSHMEM_INLINE void put_signal_nbi(T* dest, const Range& source, std::uint64_t* signal, std::uint64_t value,
                                     int operation, int pe, shmem_ctx_t ctx = SHMEM_CTX_DEFAULT) {
    if constexpr (detail::is_sendable<T, Element>())
        shmem_ctx_putmem_signal_nbi(ctx, dest, std::data(source), std::size(source) * sizeof(T), signal, value,
                                    operation, pe);
}

template <class Range, class T, class Element = detail::element_of<Range>>
RAILSHMEM_INLINE void get(Range&& dest, const T* source, int pe, shmem_ctx_t ctx = SHMEM_CTX_DEFAULT) {
    if constexpr (detail::is_sendable<Element, T>())
        shmem_ctx_getmem(ctx, std::data(dest), source, std::size(dest) * sizeof(T), pe);
}

template <class Range, class T, class Element = detail::element_of<Range>>
RAILSHMEM_INLINE void get_nbi(Range&& dest, const T* source, int pe, shmem_ctx_t ctx = SHMEM_CTX_DEFAULT) {
    if constexpr (detail::is_sendable<Element, T>())
        shmem_ctx_getmem_nbi(ctx, std::data(dest), source, std::size(dest) * sizeof(T), pe);
}

// One object.

template <class T>
RAILSHMEM_INLINE void p(T* dest, const std::remove_const_t<T>& value, int pe, shmem_ctx_t ctx = SHMEM_CTX_DEFAULT) {
    if constexpr (detail::is_sendable<T>()) shmem_ctx_putmem(ctx, dest, &value, sizeof(T), pe);
}

template <class T>
RAILSHMEM_INLINE T g(const T* source, int pe, shmem_ctx_t ctx = SHMEM_CTX_DEFAULT) {
    alignas(T) unsigned char bytes[sizeof(T)];  // T need have no default constructor
    if constexpr (detail::is_sendable<T>()) shmem_ctx_getmem(ctx, bytes, source, sizeof(T), pe);
    return std::move(*std::launder(reinterpret_cast<T*>(bytes)));
}

// `combine` takes two elements, the first from earlier PEs, and returns one. It must be associative.
template <class T, class Combine>
RAILSHMEM_INLINE void reduce(shmem_team_t team, T* dest, const T* source, std::size_t count, Combine combine) {
    if constexpr (detail::is_sendable<T>()) {
        const auto apply = [](void* left, const void* right, std::size_t n, void* function) {
            for (T *to = static_cast<T*>(left), *end = to + n; to != end;
                 ++to, right = static_cast<const T*>(right) + 1)
                *to = (*static_cast<Combine*>(function))(*to, *static_cast<const T*>(right));
        };
        shmemx_user_reduce(team, dest, source, count, sizeof(T), apply, &combine);
    }
}

// Allocating and freeing are collective, so all PEs must resize their containers alike.
template <class T>
struct allocator {
    using value_type = T;

    allocator() = default;
    template <class Other>
    allocator(const allocator<Other>& /*other*/) noexcept {}

    T* allocate(std::size_t count) {
        if (count > SIZE_MAX / sizeof(T)) throw std::bad_array_new_length();
        void* block = shmem_align(alignof(T) < 64 ? 64 : alignof(T), count * sizeof(T));
        if (!block && count > 0) throw std::bad_alloc();
        return static_cast<T*>(block);
    }
    void deallocate(T* block, std::size_t /*count*/) noexcept {
        int is_initialized = 0;  // a container of main outlives shmem_finalize
        shmem_query_initialized(&is_initialized);
        if (is_initialized) shmem_free(block);
    }

    friend bool operator==(const allocator& /*a*/, const allocator& /*b*/) { return true; }
    friend bool operator!=(const allocator& /*a*/, const allocator& /*b*/) { return false; }
};

class context : public detail::owner<shmem_ctx_t, void, shmem_ctx_destroy> {
public:
    explicit context(long options = 0) : context(SHMEM_TEAM_WORLD, options) {}
    context(shmem_team_t team, long options) {
        if (shmem_team_create_ctx(team, options, &handle_) != 0)
            throw std::runtime_error("shmemx::context: the team is invalid, or the options are");
    }
};

// It is false on the PEs that are not members.
class team : public detail::owner<shmem_team_t, void, shmem_team_destroy> {
public:
    team() = default;
    team(shmem_team_t parent, int start, int stride, int size) {
        if (shmem_team_split_strided(parent, start, stride, size, nullptr, 0, &handle_) != 0)
            throw std::runtime_error("shmemx::team: the PEs are not all in the parent, or there are too many teams");
    }

    [[nodiscard]] int my_pe() const { return shmem_team_my_pe(handle_); }
    [[nodiscard]] int n_pes() const { return shmem_team_n_pes(handle_); }
};

// Its destructor waits.
class request : public detail::owner<shmemx_req_h, int, detail::wait_for> {
public:
    // The last argument of an _nb routine. An earlier collective is waited for first.
    shmemx_req_h* out() { return wait(), &handle_; }

    RAILSHMEM_INLINE void wait() {
        if (handle_) shmemx_req_wait(&handle_);
    }
    RAILSHMEM_INLINE bool is_done() { return shmemx_req_test(&handle_) == 0; }
};

// The handler takes an item, and its sender if it likes. It must not throw. Making one and its end are collective.
template <class T>
class mailbox {
public:
    template <class Handler>
    explicit mailbox(Handler handler) : mailbox(SHMEM_TEAM_WORLD, std::move(handler)) {}

    template <class Handler>
    mailbox(shmem_team_t team, Handler handler)
        : handler_(new Handler(std::move(handler)), [](void* it) { delete static_cast<Handler*>(it); }) {
        static_assert(sizeof(T) <= SHMEMX_MAILBOX_MAX_SIZE, "shmemx: an item may have at most 64 KiB");
        if constexpr (detail::is_sendable<T>())
            if (shmemx_mailbox_create_bulk(team, handle<Handler>, handler_.get(), handle_.out()) != 0)
                throw std::runtime_error("shmemx::mailbox: the team is invalid, or there are too many mailboxes");
    }
    mailbox(mailbox&&) noexcept = default;
    mailbox& operator=(mailbox&&) = delete;
    ~mailbox() = default;

    RAILSHMEM_INLINE void send(const T& item, int pe) {
        railshmem_mailbox* inside = handle_;
        if (inside && static_cast<unsigned>(pe) < inside->quick_members_) {
            railshmem_mailbox_cursor& cursor = inside->cursors_[pe];
            if (unsigned char* place = cursor.next_;
                cursor.size_ == sizeof(T) && static_cast<std::size_t>(cursor.end_ - place) >= sizeof(T)) {
                cursor.next_ = place + sizeof(T);
                inside->has_sent_ = 1;
                std::memcpy(place, &item, sizeof(T));
                return;
            }
        }
        unsigned char copy[sizeof(T)];  // so that the item itself can stay in a register
        std::memcpy(copy, &item, sizeof(T));
        shmemx_mailbox_send(inside, copy, sizeof(T), pe);
    }
    RAILSHMEM_INLINE std::size_t poll() { return shmemx_mailbox_poll(handle_); }
    RAILSHMEM_INLINE void drain() { shmemx_mailbox_drain(handle_); }

private:
    struct owned : detail::owner<shmemx_mailbox_t, void, shmemx_mailbox_destroy> {
        shmemx_mailbox_t* out() { return &this->handle_; }
    };

    template <class Handler>
    static void handle(const void* items, std::size_t /*size*/, std::size_t count, int source,
                       void* function) noexcept {
        Handler& handler = *static_cast<Handler*>(function);
        for (std::size_t n = 0; n < count; ++n) {
            alignas(T) unsigned char bytes[sizeof(T)];
            std::memcpy(bytes, static_cast<const unsigned char*>(items) + n * sizeof(T), sizeof(T));
            const T& item = *std::launder(reinterpret_cast<const T*>(bytes));
            if constexpr (std::is_invocable_v<Handler&, const T&, int>)
                handler(item, source);
            else
                handler(item);
        }
    }

    std::unique_ptr<void, void (*)(void*)> handler_;
    owned handle_;  // It goes first, and may still call the handler.
};

}  // namespace shmemx

#endif

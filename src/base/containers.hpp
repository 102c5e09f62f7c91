// Containers that allocate once, for the data path.
#pragma once

#include <cstddef>
#include <cstdint>
#include <cstdlib>
#include <memory>
#include <new>
#include <span>
#include <vector>

namespace railshmem {

// An array of zeros that costs memory only where it is written, for tables with an entry per PE and for pools.
template <class T>
class ZeroedArray {
public:
    // NOLINTNEXTLINE(bugprone-sizeof-expression): T may be a pointer
    explicit ZeroedArray(std::size_t size) : items_(static_cast<T*>(std::calloc(size, sizeof(T)))) {
        if (!items_) throw std::bad_alloc();
    }
    T& operator[](std::size_t index) const { return items_.get()[index]; }
    [[nodiscard]] T* data() const { return items_.get(); }

private:
    struct Free {
        void operator()(T* items) const { std::free(static_cast<void*>(items)); }
    };
    std::unique_ptr<T, Free> items_;
};

// A fixed number of plain objects. The one returned last is taken first, since it is still in the cache.
template <class T>
class Pool {
public:
    explicit Pool(std::size_t size) : items_(size), size_(size) {
        while (size > 0) free_.push_back(&items_[--size]);
    }
    [[nodiscard]] std::size_t size() const { return size_; }
    [[nodiscard]] std::size_t available() const { return free_.size(); }
    T& operator[](std::size_t index) const { return items_[index]; }
    [[nodiscard]] std::size_t index_of(const T* item) const { return static_cast<std::size_t>(item - items_.data()); }
    [[nodiscard]] std::span<std::byte> bytes() const { return std::as_writable_bytes(std::span(items_.data(), size_)); }
    [[nodiscard]] bool holds(const void* address) const {
        return reinterpret_cast<std::uintptr_t>(address) - reinterpret_cast<std::uintptr_t>(items_.data()) <
               size_ * sizeof(T);
    }

    // The pool must not be empty. The object is as its last user left it.
    T* take() {
        T* item = free_.back();
        free_.pop_back();
        return item;
    }
    void give_back(T* item) { free_.push_back(item); }

private:
    ZeroedArray<T> items_;
    std::size_t size_;
    std::vector<T*> free_;
};

template <class T>
struct Hook {
    T* previous = nullptr;
    T* next = nullptr;
};

// A list threaded through a member of its items.
template <class T, Hook<T> T::* hook>
class List {
public:
    [[nodiscard]] bool empty() const { return first_ == nullptr; }
    [[nodiscard]] T* first() const { return first_; }
    [[nodiscard]] T* last() const { return last_; }

    void append(T* item) {
        item->*hook = {last_, nullptr};
        (last_ ? (last_->*hook).next : first_) = item;
        last_ = item;
    }
    void prepend(T* item) {
        item->*hook = {nullptr, first_};
        (first_ ? (first_->*hook).previous : last_) = item;
        first_ = item;
    }
    void remove(T* item) {
        const auto [previous, next] = item->*hook;
        (previous ? (previous->*hook).next : first_) = next;
        (next ? (next->*hook).previous : last_) = previous;
    }

private:
    T* first_ = nullptr;
    T* last_ = nullptr;
};

}  // namespace railshmem

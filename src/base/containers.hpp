// Containers that allocate once, for the data path.
#pragma once

#include <sys/mman.h>

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <cstdlib>
#include <memory>
#include <new>
#include <span>
#include <unordered_map>
#include <utility>

namespace railshmem {

// An array of zeros that costs memory only where it is written, for tables with an entry per PE and for pools.
template <class T>
class ZeroedArray {
public:
    // NOLINTNEXTLINE(bugprone-sizeof-expression): T may be a pointer
    explicit ZeroedArray(std::size_t size) : ZeroedArray(Free{size * sizeof(T)}) {}
    T& operator[](std::size_t index) const { return items_.get()[index]; }
    [[nodiscard]] T* data() const { return items_.get(); }

private:
    struct Free {
        // calloc may clear even a large block by hand, once the program has freed one like it.
        [[nodiscard]] bool is_mapped() const { return bytes >= 128 << 10; }
        void operator()(void* items) const { is_mapped() ? void(munmap(items, bytes)) : std::free(items); }

        std::size_t bytes;
    };

    explicit ZeroedArray(Free kind) : items_(nullptr, kind) {
        void* items = kind.is_mapped()
                          ? mmap(nullptr, kind.bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0)
                          : std::calloc(std::max<std::size_t>(kind.bytes, 1), 1);
        if (!items || items == MAP_FAILED) throw std::bad_alloc();
        items_.reset(static_cast<T*>(items));
    }

    std::unique_ptr<T, Free> items_;
};

// A fixed number of plain objects. The one returned last is taken first, since it is still in the cache.
template <class T>
class Pool {
public:
    explicit Pool(std::size_t size) : items_(size), free_(size), size_(size) {}
    [[nodiscard]] std::size_t size() const { return size_; }
    [[nodiscard]] std::size_t available() const { return size_ - used_ + returned_; }

    // Whether someone who holds so many may take more. Nobody gets more than half of what the others leave, and the
    // last eighth is for those who have none, so that holders who never give back starve nobody.
    [[nodiscard]] bool has_share(std::size_t held, std::size_t wanted = 1) const {
        return available() >= wanted + (held == 0 ? 0 : held + size_ / 8);
    }

    [[nodiscard]] std::span<std::byte> bytes() const { return std::as_writable_bytes(std::span(items_.data(), size_)); }

    // The pool must not be empty. The object is as its last user left it.
    T* take() { return returned_ > 0 ? free_[--returned_] : &items_[used_++]; }
    void give_back(T* item) { free_[returned_++] = item; }
    // Those that are taken, among others.
    [[nodiscard]] std::span<T> touched() const { return {items_.data(), used_}; }

    // The quickest way to take one. Null unless one has been given back.
    T* take_used() {
        if (returned_ == 0) return nullptr;
        T* item = free_[--returned_];
        if (!item) __builtin_unreachable();
        return item;
    }

private:
    ZeroedArray<T> items_;
    ZeroedArray<T*> free_;
    std::size_t size_;
    std::size_t used_ = 0;  // the rest have never been touched, and cost no memory
    std::size_t returned_ = 0;
};

// A map that only grows. Most look-ups are for the same key as the last, and those cost one comparison.
template <class Key, class Value>
class Table {
public:
    Value* find(Key key) {
        if (last_ && last_->first == key) return &last_->second;
        const auto found = map_.find(key);
        return found == map_.end() ? nullptr : &(last_ = &*found)->second;
    }
    Value& operator[](Key key) {
        if (!last_ || last_->first != key) last_ = &*map_.try_emplace(key).first;
        return last_->second;
    }

private:
    std::unordered_map<Key, Value> map_;
    std::pair<const Key, Value>* last_ = nullptr;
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
    // At the end, if `next` is null.
    void insert_before(T* next, T* item) {
        if (!next) return append(item);
        T* previous = std::exchange((next->*hook).previous, item);
        item->*hook = {previous, next};
        (previous ? (previous->*hook).next : first_) = item;
    }
    void remove(T* item) {
        const auto [previous, next] = item->*hook;
        (previous ? (previous->*hook).next : first_) = next;
        (next ? (next->*hook).previous : last_) = previous;
    }
    // Returns null if the list is empty.
    T* take_first() {
        T* item = first_;
        if (item) remove(item);
        return item;
    }

    // The action may remove the item that it is given.
    template <class Action>
    void for_each(const Action& action) const {
        for (T *item = first_, *next = nullptr; item; item = next) {
            next = (item->*hook).next;
            action(*item);
        }
    }

private:
    T* first_ = nullptr;
    T* last_ = nullptr;
};

}  // namespace railshmem

// Keeps the longest of any number of timed things. When it is full, the shorter half gives way.
#pragma once

#include <algorithm>
#include <atomic>
#include <cstdint>
#include <mutex>
#include <vector>

namespace railshmem::profile {

using Nanoseconds = std::int64_t;
Nanoseconds clock_now();

template <class Item>
class Longest {
public:
    void reserve(std::size_t items) { capacity_ = items; }
    [[nodiscard]] bool is_on() const { return capacity_ > 0; }

    void add(const Item& item) {
        if (item.length < shortest_.load(std::memory_order_relaxed)) return;
        const std::lock_guard lock(mutex_);
        items_.push_back(item);
        if (items_.size() < capacity_) return;
        const auto middle = items_.begin() + static_cast<std::ptrdiff_t>(capacity_ / 2);
        std::nth_element(items_.begin(), middle, items_.end(),
                         [](const Item& a, const Item& b) { return a.length > b.length; });
        shortest_ = middle->length + 1;
        items_.erase(middle, items_.end());
    }
    std::vector<Item> items() {
        const std::lock_guard lock(mutex_);
        return items_;
    }

private:
    std::size_t capacity_ = 0;
    std::atomic<Nanoseconds> shortest_ = 0;
    std::mutex mutex_;
    std::vector<Item> items_;
};

}  // namespace railshmem::profile

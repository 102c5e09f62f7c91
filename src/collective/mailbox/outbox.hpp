// The items that wait to leave for one node. Its readers share a buffer, of which each takes a small block at a time.
#pragma once

#include <deque>
#include <memory>
#include <span>
#include <vector>

#include "collective/mailbox/parcel.hpp"

namespace railshmem {

// Where the next item for a member goes. Programs know its layout from railshmem/extensions.h.
struct Cursor {
    // The quick way: an item like the last, which fits its block.
    [[gnu::always_inline]] bool add(const void* item, std::size_t item_size) {
        if (item_size != size || item_size - 1 >= static_cast<std::size_t>(end - next)) return false;
        std::byte* place = std::exchange(next, next + item_size);
        item_size == 4    ? std::memcpy(place, item, 4)
        : item_size == 8  ? std::memcpy(place, item, 8)
        : item_size == 16 ? std::memcpy(place, item, 16)
                          : std::memcpy(place, item, item_size);
        return true;
    }

    std::byte* next = nullptr;
    std::byte* end = nullptr;
    std::size_t size = 0;
    parcel::Run* run = nullptr;  // that is open
};

class Outbox {
public:
    // The cursors of the node's members, in their order there.
    explicit Outbox(std::vector<Cursor*> cursors);

    void add(std::size_t reader, const void* item, std::size_t size);

    [[nodiscard]] bool is_empty() const { return full_.empty() && open_.runs.empty(); }
    [[nodiscard]] std::size_t full_buffers() const { return full_.size(); }

    struct Packed {
        std::size_t size;
        std::size_t items;
        int only_reader;  // -1 if there are several
    };
    // Makes a parcel of the oldest buffer. There must be an item.
    Packed pack(std::byte* parcel, std::uint32_t round);

private:
    struct Buffer {
        struct Entry {
            std::size_t reader;
            const parcel::Run* run;
        };

        std::unique_ptr<std::byte[]> bytes;
        std::size_t capacity = 0;
        std::size_t used = 0;
        std::vector<Entry> runs;
    };

    void close_buffer();

    std::vector<Cursor*> cursors_;
    std::size_t block_size_;
    Buffer open_;
    std::deque<Buffer> full_;
    Buffer spare_;
    std::vector<std::size_t> firsts_;  // for sorting
    std::vector<const parcel::Run*> sorted_;
};

}  // namespace railshmem

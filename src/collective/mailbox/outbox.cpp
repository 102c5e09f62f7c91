#include "collective/mailbox/outbox.hpp"

#include <numeric>

namespace railshmem {
namespace {

// Nothing bounds a run of empty items but this.
constexpr std::uint32_t most_empty_items = 4096;

void close_run(Cursor& cursor) {
    if (parcel::Run* run = std::exchange(cursor.run, nullptr); run && run->size > 0)
        run->count = static_cast<std::uint32_t>((cursor.next - run->items()) / run->size);
}

}  // namespace

// On average half of each reader's last block is unused, and so an eighth of a buffer.
Outbox::Outbox(std::vector<Cursor*> cursors)
    : cursors_(std::move(cursors)),
      block_size_(cursors_.size() == 1 ? parcel::usual_size
                                       : std::max<std::size_t>(parcel::usual_size / 4 / cursors_.size() / 8 * 8, 128)) {
}

void Outbox::add(std::size_t reader, const void* item, std::size_t size) {
    Cursor& cursor = *cursors_[reader];
    if (size == 0 && cursor.run && cursor.run->size == 0 && cursor.run->count < most_empty_items)
        return void(++cursor.run->count);
    close_run(cursor);
    const std::size_t need = sizeof(parcel::Run) + round_up(size, 8);
    std::size_t left = static_cast<std::size_t>(cursor.end - cursor.next) / 8 * 8;
    if (left < need) {
        if (open_.capacity - open_.used < need) {
            close_buffer();
            open_.capacity = std::max(parcel::usual_size, need);
            if (open_.capacity == spare_.capacity)
                open_ = std::exchange(spare_, {});
            else
                open_.bytes = std::make_unique_for_overwrite<std::byte[]>(open_.capacity);
        }
        left = std::min(std::max(block_size_, need), open_.capacity - open_.used);
        cursor.end = &open_.bytes[0] + (open_.used += left);
        // With many nodes, the buffer is seldom in the cache.
        for (std::size_t at = 0; at < std::min<std::size_t>(left, 512); at += 64)
            __builtin_prefetch(cursor.end - left + at, 1);
    }
    cursor.run = new (cursor.end - left) parcel::Run{static_cast<std::uint32_t>(size), 1};
    cursor.next = cursor.end - left + sizeof(parcel::Run);
    cursor.size = size;
    open_.runs.push_back({reader, cursor.run});
    cursor.add(item, size);
}

void Outbox::close_buffer() {
    for (const Buffer::Entry& entry : open_.runs) {
        close_run(*cursors_[entry.reader]);
        *cursors_[entry.reader] = {};
    }
    if (!open_.runs.empty()) full_.push_back(std::move(open_));
    open_ = {};
}

Outbox::Packed Outbox::pack(std::byte* parcel, std::uint32_t round) {
    if (full_.empty()) close_buffer();
    Buffer buffer = std::move(full_.front());
    full_.pop_front();
    const std::size_t readers = cursors_.size();
    firsts_.assign(readers + 2, 0);
    sorted_.resize(buffer.runs.size());
    for (const Buffer::Entry& entry : buffer.runs) ++firsts_[entry.reader + 2];
    std::partial_sum(firsts_.begin(), firsts_.end(), firsts_.begin());
    for (const Buffer::Entry& entry : buffer.runs) sorted_[firsts_[entry.reader + 1]++] = entry.run;

    auto* header = new (parcel) parcel::Header{round, 0};
    auto* starts = reinterpret_cast<parcel::Start*>(header + 1);
    std::size_t items = 0;
    std::size_t size = parcel::index_size(readers);
    for (std::size_t reader = 0; reader < readers; ++reader) {
        starts[reader] = static_cast<parcel::Start>(size);
        parcel::Run* last = nullptr;
        for (std::size_t n = firsts_[reader]; n < firsts_[reader + 1]; ++n) {
            const parcel::Run& run = *sorted_[n];
            if (!last || last->size != run.size) {
                size = round_up(size, 8) + sizeof(parcel::Run);
                last = new (parcel + size - sizeof(parcel::Run)) parcel::Run{run.size, 0};
            }
            std::memcpy(parcel + size, run.items(), run.bytes());
            size += run.bytes();
            last->count += run.count;
            items += run.count;
        }
        size = round_up(size, 8);
        header->readers += last != nullptr;
    }
    starts[readers] = static_cast<parcel::Start>(size);
    const int only_reader = header->readers == 1 ? static_cast<int>(buffer.runs.front().reader) : -1;
    buffer.runs.clear();
    buffer.used = 0;
    spare_ = std::move(buffer);
    return {size, items, only_reader};
}

}  // namespace railshmem

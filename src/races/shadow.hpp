// The accesses to one PE's memory that may yet race with another, by lines of 64 bytes. All zeros is an empty one.
#pragma once

#include <algorithm>
#include <array>

#include "races/vector_clock.hpp"

namespace railshmem::races {

// One bit for each of the bytes, which are at least one and lie in one line.
constexpr std::uint64_t mask_in_line(std::uint64_t start, std::uint64_t size) {
    return ~0ULL >> (64 - size) << start % 64;
}

// `count` blocks of `size` bytes, whose starts are `stride` bytes apart.
struct Bytes {
    static constexpr int is_private = -1;

    int owner = is_private;
    std::uint64_t start = 0;  // the bits of a Location, or the address of private memory
    std::size_t size = 0;
    std::size_t count = 1;
    std::ptrdiff_t stride = 0;

    // Calls visit(line, mask) for each piece.
    template <class Visit>
    void for_lines(const Visit& visit) const {
        for (std::size_t block = 0; block < count && size > 0; ++block) {
            const std::uint64_t first = start + block * static_cast<std::uint64_t>(stride);
            for (std::uint64_t at = first, end = first + size; at < end;) {
                const std::uint64_t length = std::min(end - at, 64 - at % 64);
                visit(at / 64, mask_in_line(at, length));
                at += length;
            }
        }
    }
};

// An update is an atomic whose result depends on the old value. A later kind conflicts with all that an earlier does.
enum class Kind : std::uint8_t { read, update, write };

// Atomics exclude each other if this is the same. It is the size in bytes, plus one of the first four.
enum Type : std::uint8_t {
    signed_type = 32,
    unsigned_type = 64,
    real_type = 96,
    compilers_type = 128,  // the program's own atomics
    not_atomic = 0,
    library_type = 255,  // locks and mailboxes
};

struct Access {
    Time time = 0;
    std::uint32_t site = 0;
    Component component = 0;  // the thread's if the access is over when its call returns, and otherwise its stream's
    Component signal = 0;     // that the observer of its signal gains
    std::int16_t peer = 0;    // the target of its operation
    Kind kind = Kind::read;
    std::uint8_t type = not_atomic;
    std::uint8_t fenced_on = 0;  // the context whose fences order it, if any
    bool is_word = false;        // an operation's write that is small enough for a flag

    bool operator==(const Access&) const = default;
};

class Shadow {
public:
    struct Record {
        std::uint64_t line;
        std::uint64_t mask;
        Access access;
        std::uint32_t next;
        std::uint32_t observations;  // records of the threads that have seen these bytes land, and when
    };

    // From the newest to the oldest. A record whose mask is cleared goes.
    template <class Visit>
    void for_records(std::uint64_t line, const Visit& visit) {
        for (std::uint32_t* link = &head(line); *link != 0;) {
            Record& record = records_[*link];
            if (record.line == line) visit(record);
            if (record.mask != 0) {
                link = &record.next;
                continue;
            }
            while (record.observations != 0) remove(record.observations);
            remove(*link);
        }
    }
    template <class Visit>
    void for_observations(const Record& record, const Visit& visit) const {
        for (std::uint32_t index = record.observations; index != 0; index = records_[index].next)
            visit(records_[index]);
    }

    void add(std::uint64_t line, std::uint64_t mask, const Access& access) { insert(head(line), line, mask, access); }
    void add_observation(Record& record, std::uint64_t mask, const Access& access) {
        insert(record.observations, record.line, mask, access);
    }

    // Ask before each line. Once it is true, additions may have been dropped.
    [[nodiscard]] bool is_full() const { return used_ + 1 == records_.size(); }
    void clear() {
        for (; used_ > 0; --used_) head(records_[used_].line) = 0;
        free_ = 0;
    }

private:
    std::uint32_t& head(std::uint64_t line) { return heads_[(line + (line >> 36) * 104729) % heads_.size()]; }

    void insert(std::uint32_t& link, std::uint64_t line, std::uint64_t mask, const Access& access) {
        if (is_full()) return;
        const std::uint32_t index = free_ != 0 ? free_ : ++used_;
        if (index == free_) free_ = records_[index].next;
        records_[index] = {line, mask, access, link, 0};
        link = index;
    }
    void remove(std::uint32_t& link) {
        const std::uint32_t index = link;
        link = records_[index].next;
        records_[index].next = free_;
        free_ = index;
    }

    std::uint32_t used_;
    std::uint32_t free_;
    std::array<std::uint32_t, 1 << 20> heads_;
    std::array<Record, 1 << 21> records_;  // the first is never used
};

}  // namespace railshmem::races

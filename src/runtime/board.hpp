// The part of a PE's scratch segment where the library's own threads leave things for other PEs, and for oshtop. It
// starts as zeros. oshtop opens the segment's file through /proc, which the kernel allows only to its owner.
#pragma once

#include <optional>
#include <span>
#include <string_view>

#include "base/memory_access.hpp"
#include "memory/symmetric_memory.hpp"

namespace railshmem {

// What one message carries. A reader may find it half written, and then tries again.
struct Page {
    static constexpr std::size_t capacity = 7936;

    void write(std::string_view text) {
        size = text.copy(bytes.data(), capacity);
        hash = std::hash<std::string_view>()({bytes.data(), size});
    }
    [[nodiscard]] std::optional<std::string> read() const {
        std::string text(bytes.data(), std::min<std::size_t>(size, capacity));
        return std::hash<std::string_view>()(text) == hash ? std::optional(std::move(text)) : std::nullopt;
    }
    // All but the tag.
    [[nodiscard]] std::span<const std::byte> contents() const {
        return {reinterpret_cast<const std::byte*>(&hash), sizeof hash + sizeof size + size};
    }

    std::uint64_t tag;  // of the question that it answers; written last
    std::uint64_t hash;
    std::uint64_t size;
    std::array<char, capacity> bytes;
};

struct alignas(4096) Board {
    static constexpr std::size_t offset = SymmetricMemory::scratch_size + (1 << 20);
    static constexpr std::uint64_t present_format = 0x3130'706f'7468'736f;

    struct Label {
        std::uint64_t format;  // 0 until the PE has started
        std::uint64_t job;
        int pe;
        int pes;
    };
    // What one PE has sent to this one.
    struct Inbox {
        std::uint64_t collected;  // the size of its bytes for a tool, plus 1
        Page status;
    };

    // Where it ends in the segment.
    static std::size_t end(int pes) {
        return round_up(offset + sizeof(Board) + static_cast<std::size_t>(pes) * sizeof(Inbox), 64 << 10);
    }
    [[nodiscard]] Inbox& inbox(int pe) { return reinterpret_cast<Inbox*>(this + 1)[pe]; }

    Label label;
    std::uint64_t call;    // of the previous host
    std::uint64_t survey;  // oshtop raises it to have all inboxes filled, with this tag
    std::uint64_t asker;   // that tag and the PE that has it, above and in 24 bits
    // The orders of a collection, each a number that grows.
    std::uint64_t collection_wanted;
    std::uint64_t collection_begun;
    std::uint64_t part_wanted;
    std::uint64_t collection_ended;
    Page status;
    std::array<Page, 32> part;
};

// Null unless the PE shares memory with us.
Board* board_of(int pe);
// These write to the place on another PE's board where `word` or `page` is on ours. The first gives up if it finds no
// room, and the second after a second.
bool post_word(int pe, const std::uint64_t& word, std::uint64_t value);
bool post_page(int pe, const Page& place, std::string_view text, std::uint64_t tag);
// Whether something that was posted has yet to arrive.
bool is_posting(int pe);

}  // namespace railshmem

#include "runtime/board.hpp"

#include "comm/copy_server.hpp"
#include "network/network.hpp"

namespace railshmem {
namespace {

static_assert(SymmetricMemory::scratch_size + sizeof(CopyServer::Slot) <= Board::offset);

Location on_board(const void* address) {
    return Location::at(scratch_segment, routes.segments[scratch_segment].offset_of(address));
}

bool post(int pe, const void* place, std::span<const std::byte> bytes, const std::uint64_t& word, std::uint64_t value) {
    std::byte* base = routes.bases[scratch_segment][pe];
    if (!base) return routes.network->send_aside(pe, on_board(place), bytes, on_board(&word), value);
    std::copy(bytes.begin(), bytes.end(), base + on_board(place).offset());
    store_word(reinterpret_cast<std::uint64_t*>(base + on_board(&word).offset()), value);
    return true;
}

}  // namespace

Board* board_of(int pe) {
    std::byte* base = routes.bases[scratch_segment][pe];
    return base ? reinterpret_cast<Board*>(base + Board::offset) : nullptr;
}

bool post_word(int pe, const std::uint64_t& word, std::uint64_t value) { return post(pe, &word, {}, word, value); }

bool post_page(int pe, const Page& place, std::string_view text, std::uint64_t tag) {
    Page page;
    page.write(text);
    for (const Seconds limit = now() + 1; !post(pe, &place.hash, page.contents(), place.tag, tag); sleep_for(1e-3))
        if (now() > limit) return false;
    return true;
}

bool is_posting(int pe) { return !board_of(pe) && routes.network->is_aside_busy(pe); }

}  // namespace railshmem

#include "memory/block_register.hpp"

#include <mutex>

#include "base/error.hpp"
#include "base/sanitizer.hpp"

namespace railshmem {
namespace {

// The whole heap's shadow would take gigabytes.
constexpr std::size_t poisoned_beyond_last = 16 << 20;

std::string where(const Stack& stack) {
    const std::string caller = stack.caller();
    return caller.empty() ? "at an unknown place" : caller;
}

}  // namespace

BlockRegister::~BlockRegister() { set_poisoned(heap_.base, poisoned_until_, false); }

void BlockRegister::add(std::size_t offset, std::size_t size, std::size_t room) {
    const Stack stack = Stack::here();
    const std::unique_lock lock(mutex_);
    blocks_.erase(blocks_.lower_bound(offset), blocks_.lower_bound(offset + room));
    blocks_.emplace(offset, Block{size, room, stack});
    if (!is_poisoned_) return;
    const std::size_t first = poisoned_until_ == 0 ? offset : poisoned_until_;
    poisoned_until_ = std::max(first, std::min(heap_.size, offset + room + poisoned_beyond_last));
    set_poisoned(heap_.base + first, poisoned_until_ - first, true);
    set_poisoned(heap_.base + offset, room, true);
    set_poisoned(heap_.base + offset, size, false);
}

void BlockRegister::retire(std::size_t offset) {
    const Stack stack = Stack::here();
    const std::unique_lock lock(mutex_);
    Block& block = blocks_.at(offset);
    block.release = stack;
    if (is_poisoned_) set_poisoned(heap_.base + offset, block.room, true);
}

std::size_t BlockRegister::size_of(std::size_t offset) const {
    const std::shared_lock lock(mutex_);
    const auto found = blocks_.find(offset);
    return found == blocks_.end() || found->second.release ? 0 : found->second.size;
}

std::string BlockRegister::describe(std::size_t offset) const {
    const std::shared_lock lock(mutex_);
    auto found = blocks_.upper_bound(offset);
    if (found == blocks_.begin()) return {};
    const auto& [start, block] = *--found;
    return concat("offset ", offset - start, " of a block of ", block.size, " bytes, allocated ",
                  where(block.allocation));
}

void BlockRegister::check(const void* address, std::size_t size) const {
    if (size == 0 || !heap_.holds(address, 1)) return;
    const std::size_t offset = heap_.offset_of(address);
    const std::shared_lock lock(mutex_);
    auto found = blocks_.upper_bound(offset);
    const bool is_before = found == blocks_.begin();
    if (blocks_.empty()) fail("address ", address, " is in no block of the heap. Allocate it with shmem_malloc.");
    if (!is_before) --found;
    const auto& [start, block] = *found;
    const bool is_inside = Extent{heap_.base + start, block.size}.holds(address, size);
    if (is_inside && !block.release) return;

    const std::string access =
        concat("the ", size, " bytes at offset ", static_cast<std::ptrdiff_t>(offset - start), " of a block of ",
               block.size, " bytes, allocated ", where(block.allocation), ", ");
    if (block.release && !is_before && offset - start < block.size)
        fail(access, "were freed ", where(*block.release), ". Free a block only after its last use.");
    fail(access, is_before ? "start before it" : "run past its end", ". Check the index and the count.");
}

}  // namespace railshmem

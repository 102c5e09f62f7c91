// Memory that other processes of the host can map.
#pragma once

#include <utility>

#include "base/descriptor.hpp"
#include "memory/segments.hpp"

namespace railshmem {

std::size_t page_size();

constexpr std::size_t round_up(std::size_t size, std::size_t unit) { return (size + unit - 1) / unit * unit; }

// What ulimit -f allows, in whole pages. It holds for files in memory too.
std::size_t largest_file();

// A file in memory that has no name, so nothing is left behind however the job ends. It is committed on touch.
Descriptor create_memory_file(const char* purpose, std::size_t size);

// Names a process's open file to the other processes of its host.
struct OfferedFile {
    std::int64_t process = 0;
    std::int64_t number = 0;
    std::uint64_t inode = 0;
};
inline OfferedFile offer_file(int descriptor) { return {getpid(), descriptor, inode_of(descriptor)}; }
// Throws Error, which names the `pe` that has offered it.
Descriptor open_offered(const OfferedFile& offered, int pe);

class Mapping {
public:
    Mapping() = default;
    // Throws Error. `alignment` is a power of two.
    Mapping(const Descriptor& file, std::size_t size, std::size_t alignment = 1);
    Mapping(Mapping&& other) noexcept : extent_(std::exchange(other.extent_, {})) {}
    Mapping& operator=(Mapping&& other) noexcept {
        std::swap(extent_, other.extent_);
        return *this;
    }
    ~Mapping();

    [[nodiscard]] Extent extent() const { return extent_; }

private:
    Extent extent_;
};

// Frees whole pages of a mapping. They read as zeros afterwards.
void discard_pages(Extent pages);

}  // namespace railshmem

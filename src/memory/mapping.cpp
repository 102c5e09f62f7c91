#include "memory/mapping.hpp"

#include <sys/mman.h>
#include <sys/resource.h>

#include <algorithm>
#include <cstring>

#include "base/error.hpp"

namespace railshmem {

std::size_t page_size() { return static_cast<std::size_t>(sysconf(_SC_PAGESIZE)); }

std::size_t largest_file() {
    rlimit limit{};
    getrlimit(RLIMIT_FSIZE, &limit);
    return limit.rlim_cur / page_size() * page_size();
}

Descriptor create_memory_file(const char* purpose, std::size_t size) {
    if (size > largest_file())
        throw Error("the shared memory for the ", purpose, " is a file of ", size_text(size),
                    ", but ulimit -f allows only ", size_text(largest_file()), ". Raise that limit.");
    Descriptor file(memfd_create(concat("railshmem-", purpose).c_str(), MFD_CLOEXEC));
    // Before shmem_init, the program may yet open a file in the place of a standard descriptor that is closed.
    if (file.get() >= 0 && file.get() <= STDERR_FILENO)
        file = Descriptor(fcntl(file.get(), F_DUPFD_CLOEXEC, STDERR_FILENO + 1));
    if (file.get() < 0 || ftruncate(file.get(), static_cast<off_t>(size)) != 0)
        throw Error("cannot create ", size_text(size), " of shared memory for the ", purpose, ": ",
                    system_error_text());
    return file;
}

Descriptor open_offered(const OfferedFile& offered, int pe) {
    const std::string path = concat("/proc/", offered.process, "/fd/", offered.number);
    // In another container the same path names something else, which must not be opened, let alone written.
    struct stat status{};
    if (stat(path.c_str(), &status) == 0 && status.st_ino != offered.inode)
        throw Error("PE ", pe, " is in another process namespace");
    Descriptor file(open(path.c_str(), O_RDWR | O_CLOEXEC));
    if (file.get() < 0) throw Error("cannot open ", path, " of PE ", pe, ": ", system_error_text());
    return file;
}

Mapping::Mapping(const Descriptor& file, std::size_t size, std::size_t alignment) {
    const std::size_t slack = std::max(alignment, page_size()) - page_size();
    void* reserved = mmap(nullptr, size + slack, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (reserved == MAP_FAILED)
        throw Error("cannot reserve ", size_text(size + slack), " of address space: ", system_error_text(),
                    ". Lower SHMEM_SYMMETRIC_SIZE, or raise ulimit -v.");
    auto* first = static_cast<std::byte*>(reserved);
    const std::size_t before = -reinterpret_cast<std::uintptr_t>(first) & (alignment - 1);
    if (before > 0) munmap(first, before);
    if (before < slack) munmap(first + before + size, slack - before);
    if (mmap(first + before, size, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_FIXED, file.get(), 0) == MAP_FAILED) {
        const std::string reason = system_error_text();
        munmap(first + before, size);
        throw Error("cannot map ", size_text(size), " of shared memory: ", reason);
    }
    extent_ = {first + before, size};
    // A core dump would read, and so commit, every page.
    madvise(extent_.base, size, MADV_DONTDUMP);
}

Mapping::~Mapping() {
    if (extent_.base) munmap(extent_.base, extent_.size);
}

void discard_pages(Extent pages) {
    // The kernel refuses for locked memory, and qemu-user only pretends.
    *pages.base = std::byte{1};
    if (madvise(pages.base, pages.size, MADV_REMOVE) != 0 || *pages.base != std::byte{0})
        std::memset(pages.base, 0, pages.size);
}

}  // namespace railshmem

// The child maps the pages that are in use privately, and writes to each, which makes the kernel copy it. The parent
// stays in fork until that is done. A thread of the child does it, so an exec or an exit cuts the copying short.
#include "memory/heap_snapshot.hpp"

#include <sys/mman.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <mutex>
#include <optional>
#include <vector>

#include "base/error.hpp"
#include "base/sanitizer.hpp"
#include "base/thread.hpp"
#include "memory/mapping.hpp"
#include "memory/pinning.hpp"

namespace railshmem::heap_snapshot {
namespace {

// A process may have 65,530 mappings.
constexpr std::size_t most_ranges = 4096;
// So little is copied within fork itself.
constexpr std::size_t small_heap = 1 << 20;
// Other PEs may be forking too, so the free memory is looked at again after each step, and one step is left over.
constexpr std::size_t copy_step = 64 << 20;

struct Range {
    std::size_t begin;
    std::size_t end;
};

// The parent waits until the child has closed the pipe, and then for the mutex, which the copying thread holds. A pipe
// alone would not do, since the child may close all descriptors and go on.
struct Fork {
    Extent heap;
    int file;
    std::array<int, 2> pipe{-1, -1};
    pthread_mutex_t* copying = nullptr;
};
// Held from the first handler to the last, or another thread's child would keep the pipe open.
std::mutex forking;
std::optional<Fork> this_fork;

// In the child.
std::thread* copier = nullptr;
Extent denied_heap;
struct sigaction programs_action;

void on_fault(int number, siginfo_t* fault, void* /*context*/) {
    if (fault->si_code > 0 && denied_heap.holds(fault->si_addr, 1)) {
        constexpr std::string_view message =
            "railshmem: error: a child of fork touched the symmetric heap, but there was no memory for its copy. Let "
            "the PE itself do that work, or give the job more memory.\n";
        [[maybe_unused]] const ssize_t written = write(STDERR_FILENO, message.data(), message.size());
        _exit(EXIT_FAILURE);
    }
    // A fault comes again by itself.
    sigaction(number, &programs_action, nullptr);
    if (fault->si_code <= 0) std::raise(number);
}

bool map_at(std::byte* base, std::size_t size, int access, int file = -1, std::size_t offset = 0) {
    return mmap(base, size, access, MAP_PRIVATE | MAP_FIXED | MAP_NORESERVE | (file < 0 ? MAP_ANONYMOUS : 0), file,
                static_cast<off_t>(offset)) == base;
}

void deny(Extent heap) {
    denied_heap = heap;
    struct sigaction action{};
    action.sa_sigaction = on_fault;
    action.sa_flags = SA_SIGINFO | SA_ONSTACK;
    sigaction(SIGSEGV, &action, &programs_action);
    if (!map_at(heap.base, heap.size, PROT_NONE)) munmap(heap.base, heap.size);
}

// If there are too many, those with the smallest holes between them are joined.
std::vector<Range> used_ranges(int file, std::size_t size) {
    std::vector<Range> ranges;
    std::vector<std::size_t> holes;
    for (off_t begin = 0, end = 0; (begin = lseek(file, end, SEEK_DATA)) >= 0 && std::cmp_less(begin, size);) {
        holes.push_back(static_cast<std::size_t>(begin - end));
        end = lseek(file, begin, SEEK_HOLE);
        ranges.push_back({static_cast<std::size_t>(begin), std::min(static_cast<std::size_t>(end), size)});
    }
    if (ranges.size() <= most_ranges) return ranges;
    std::nth_element(holes.begin(), holes.end() - most_ranges, holes.end());
    std::vector<Range> joined{ranges.front()};
    for (const Range range : std::span(ranges).subspan(1))
        range.begin - joined.back().end <= holes.end()[-static_cast<std::ptrdiff_t>(most_ranges)]
            ? void(joined.back().end = range.end)
            : joined.push_back(range);
    return joined;
}

// The program may be writing to the page too. AddressSanitizer would object to a touch between its blocks.
[[gnu::no_sanitize("address")]] void write_same(volatile std::byte* byte) {
    __atomic_fetch_add(reinterpret_cast<volatile char*>(byte), 0, __ATOMIC_RELAXED);
}

void copy_pages(Extent heap, const std::vector<Range>& ranges, std::size_t total) {
    const std::size_t page = page_size();
    std::size_t copied = 0;
    for (const Range range : ranges)
        for (std::size_t offset = range.begin; offset < range.end; offset += page, copied += page) {
            if (total > small_heap && copied % copy_step == 0 && total - copied + copy_step > PinLimits::free_memory())
                return deny(heap);
            write_same(heap.base + offset);
        }
}

// Returns false if there can be no such thread.
bool copy_aside(const Fork& fork, const std::vector<Range>& ranges, std::size_t total) try {
    pthread_mutexattr_t shared;
    pthread_mutexattr_init(&shared);
    pthread_mutexattr_setpshared(&shared, PTHREAD_PROCESS_SHARED);
    pthread_mutexattr_setrobust(&shared, PTHREAD_MUTEX_ROBUST);
    if (has_thread_sanitizer() || pthread_mutex_init(fork.copying, &shared) != 0) return false;
    static std::atomic_flag has_locked;
    copier = new std::thread(start_thread("shmem-snapshot", [=] {
        pthread_mutex_lock(fork.copying);
        has_locked.test_and_set();
        copy_pages(fork.heap, ranges, total);
        pthread_mutex_unlock(fork.copying);
    }));
    while (!has_locked.test()) std::this_thread::yield();
    has_locked.clear();
    return true;
} catch (const std::system_error&) {
    return false;
}

void take_snapshot(const Fork& fork) {
    const auto [base, size] = fork.heap;
    const std::vector<Range> ranges = used_ranges(fork.file, size);
    std::size_t total = 0;
    bool is_mapped = fork.copying && map_at(base, size, PROT_READ | PROT_WRITE);
    for (const auto [begin, end] : ranges) {
        is_mapped = is_mapped && map_at(base + begin, end - begin, PROT_READ | PROT_WRITE, fork.file, begin);
        total += end - begin;
    }
    if (!is_mapped) return deny(fork.heap);
    if (total <= small_heap || !copy_aside(fork, ranges, total)) copy_pages(fork.heap, ranges, total);
}

}  // namespace

void before_fork(Extent heap, int file) {
    forking.lock();
    // A child's own child shares what has not been copied yet.
    if (const std::unique_ptr<std::thread> running{std::exchange(copier, nullptr)}) running->join();
    if (file < 0) return;
    Fork& fork = this_fork.emplace(Fork{heap, file});
    void* page = mmap(nullptr, page_size(), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (page != MAP_FAILED && pipe2(fork.pipe.data(), O_CLOEXEC) == 0)
        pthread_mutex_init(fork.copying = static_cast<pthread_mutex_t*>(page), nullptr);
    else if (page != MAP_FAILED)
        munmap(page, page_size());
}

void in_parent() {
    const std::lock_guard lock(forking, std::adopt_lock);
    const std::optional<Fork> fork = std::exchange(this_fork, std::nullopt);
    if (!fork || !fork->copying) return;
    const int forks_error = errno;
    close(fork->pipe[1]);
    // NOLINTNEXTLINE(clang-analyzer-unix.BlockInCriticalSection): other forks are to wait
    for (char nothing = 0; read(fork->pipe[0], &nothing, 1) < 0 && errno == EINTR;) continue;
    close(fork->pipe[0]);
    pthread_mutex_lock(fork->copying);
    pthread_mutex_unlock(fork->copying);
    munmap(fork->copying, page_size());
    errno = forks_error;
}

void in_child() {
    const std::lock_guard lock(forking, std::adopt_lock);
    const std::optional<Fork> fork = std::exchange(this_fork, std::nullopt);
    if (!fork) return;
    take_snapshot(*fork);
    for (const int end : fork->pipe) close(end);
}

}  // namespace railshmem::heap_snapshot

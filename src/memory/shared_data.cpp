// Bytes are copied by raw system calls, because AddressSanitizer would object to a read of its red zones.
#include "memory/shared_data.hpp"

#include <fcntl.h>
#include <pthread.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/uio.h>

#include <mutex>
#include <sstream>
#include <vector>

#include "base/error.hpp"
#include "base/process_statistic.hpp"
#include "base/thread.hpp"
#include "memory/executable.hpp"
#include "memory/mapping.hpp"

namespace railshmem {
namespace {

const Descriptor* data_file = nullptr;
std::uint64_t data_inode = 0;
thread_local void* copy_for_child = nullptr;

// `call` is SYS_pread64 or SYS_pwrite64.
bool transfer(long call, int file, std::byte* memory, std::size_t begin, std::size_t end) {
    while (begin < end) {
        const long done = syscall(call, file, memory + begin, end - begin, begin);
        if (done <= 0) return false;
        begin += static_cast<std::size_t>(done);
    }
    return true;
}

// Pages of bss that were never touched are left out, so a huge array costs nothing until it is used.
bool copy_to_file(const Executable& executable, int file) {
    constexpr std::uint64_t present_or_swapped = 3ULL << 62;
    const std::size_t page = page_size();
    const Descriptor page_map(open("/proc/self/pagemap", O_RDONLY | O_CLOEXEC));
    for (const Executable::Part& part : executable.parts) {
        std::vector<std::uint64_t> states(part.pages.size / page, present_or_swapped);
        const auto first_page = reinterpret_cast<std::uintptr_t>(part.pages.base) / page;
        [[maybe_unused]] const ssize_t known =
            pread(page_map.get(), states.data(), states.size() * 8, static_cast<off_t>(first_page * 8));
        const std::size_t start = executable.data.offset_of(part.pages.base);
        for (std::size_t i = 0, run = 0; i <= states.size(); ++i) {
            if (i < states.size() && (i * page < part.from_file || (states[i] & present_or_swapped))) continue;
            if (!transfer(SYS_pwrite64, file, executable.data.base, start + run * page, start + i * page)) return false;
            run = i + 1;
        }
    }
    return true;
}

// A child must get the variables as they were at the fork, so the parent copies them before it runs on.
void copy_before_fork() {
    if (!data_file) return;
    const int file = data_file->get();
    copy_for_child = mmap(nullptr, Executable::instance().data.size, PROT_READ | PROT_WRITE,
                          MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    bool copied = copy_for_child != MAP_FAILED;
    if (copied && static_data_file() < 0) {
        // Without the file, its holes cannot be told.
        const Extent data = Executable::instance().data;
        const iovec from{data.base, data.size};
        const iovec to{copy_for_child, data.size};
        if (syscall(SYS_process_vm_readv, getpid(), &to, 1, &from, 1, 0) == static_cast<long>(data.size)) return;
        copied = false;
    }
    for (off_t begin = 0, end = 0; copied && (begin = lseek(file, end, SEEK_DATA)) >= 0;) {
        end = lseek(file, begin, SEEK_HOLE);
        copied = transfer(SYS_pread64, file, static_cast<std::byte*>(copy_for_child), static_cast<std::size_t>(begin),
                          static_cast<std::size_t>(end));
    }
    if (!copied) fail("fork needs memory for a copy of the static variables: ", system_error_text());
}

void drop_copy_in_parent() {
    if (data_file) munmap(copy_for_child, Executable::instance().data.size);
}

void adopt_copy_in_child() {
    if (!data_file) return;
    const Extent data = Executable::instance().data;
    if (mremap(copy_for_child, data.size, data.size, MREMAP_MAYMOVE | MREMAP_FIXED, data.base) == MAP_FAILED)
        _exit(EXIT_FAILURE);
    if (static_data_file() >= 0) delete data_file;
    data_file = nullptr;
}

// An emulator counts 0.
bool has_other_threads() { return process_statistic(20) > 1; }

bool move_to(const Descriptor& file) {
    const Executable& executable = Executable::instance();
    const auto [base, size] = executable.data;
    const BlockedSignals signals;
    // A hook on mmap might write to a static variable, so none may run between the copy and the move.
    const bool moved = copy_to_file(executable, file.get()) && syscall(SYS_mmap, base, size, PROT_READ | PROT_WRITE,
                                                                       MAP_SHARED | MAP_FIXED, file.get(), 0) != -1;
    // This changes nothing, but tells the caches of registered memory that the pages are new.
    return moved && mmap(base, size, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_FIXED, file.get(), 0) == base;
}

}  // namespace

void share_static_data() try {
    if (data_file || has_other_threads()) return;
    Descriptor file = create_memory_file("static variables", Executable::instance().data.size);
    if (!move_to(file)) return;
    data_inode = inode_of(file.get());
    data_file = new Descriptor(std::move(file));
    static std::once_flag once;  // a child inherits them
    std::call_once(once, pthread_atfork, copy_before_fork, drop_copy_in_parent, adopt_copy_in_child);
} catch (const Error&) {
    return;
}

// The program may have closed all descriptors before it called shmem_init.
int static_data_file() { return data_file && inode_of(data_file->get()) == data_inode ? data_file->get() : -1; }

}  // namespace railshmem

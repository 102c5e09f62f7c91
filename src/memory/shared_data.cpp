// Bytes are copied by raw system calls, because AddressSanitizer would object to a read of its red zones.
#include "memory/shared_data.hpp"

#include <fcntl.h>
#include <pthread.h>
#include <sys/mman.h>
#include <sys/syscall.h>

#include <vector>

#include "base/error.hpp"
#include "memory/executable.hpp"
#include "memory/mapping.hpp"

namespace railshmem {
namespace {

const Descriptor* data_file = nullptr;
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
    delete std::exchange(data_file, nullptr);
}

}  // namespace

const Descriptor& share_static_data() {
    if (data_file) return *data_file;
    const Executable& executable = Executable::instance();
    Descriptor file = create_memory_file("static variables", executable.data.size);
    if (!copy_to_file(executable, file.get()) ||
        syscall(SYS_mmap, executable.data.base, executable.data.size, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_FIXED,
                file.get(), 0) == -1)
        throw Error("cannot move the static variables to shared memory: ", system_error_text());
    data_file = new Descriptor(std::move(file));
    pthread_atfork(copy_before_fork, drop_copy_in_parent, adopt_copy_in_child);
    return *data_file;
}

}  // namespace railshmem

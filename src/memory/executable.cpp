#include "memory/executable.hpp"

#include <link.h>

#include <algorithm>
#include <span>
#include <string>

#include "base/error.hpp"
#include "memory/mapping.hpp"

namespace railshmem {
namespace {

std::byte* pointer(std::uintptr_t address) {
    return reinterpret_cast<std::byte*>(address);  // NOLINT(performance-no-int-to-ptr): the loader gives integers
}

Executable describe(const dl_phdr_info& loaded) {
    const std::span headers(loaded.dlpi_phdr, loaded.dlpi_phnum);
    const auto page_of = [](std::uintptr_t address) { return address / page_size() * page_size(); };
    std::uintptr_t lowest = UINTPTR_MAX;
    std::uintptr_t begin = UINTPTR_MAX;
    std::uintptr_t end = 0;
    std::uintptr_t relocations_end = 0;
    std::string fingerprint(reinterpret_cast<const char*>(headers.data()), headers.size_bytes());
    for (const auto& header : headers) {
        const std::uintptr_t start = loaded.dlpi_addr + header.p_vaddr;
        if (header.p_type == PT_GNU_RELRO) relocations_end = start + header.p_memsz;
        // The notes hold the build id.
        if (header.p_type == PT_NOTE) fingerprint.append(reinterpret_cast<const char*>(pointer(start)), header.p_memsz);
        if (header.p_type != PT_LOAD) continue;
        lowest = std::min(lowest, start);
        if (!(header.p_flags & PF_W)) continue;
        begin = std::min(begin, start);
        end = std::max(end, start + header.p_memsz);
    }
    begin = page_of(std::max(begin, relocations_end));
    end = round_up(end, page_size());

    Executable executable{
        {pointer(lowest), end - lowest}, {pointer(begin), end - begin}, {}, std::hash<std::string>()(fingerprint)};
    for (const auto& header : headers) {
        const std::uintptr_t start = loaded.dlpi_addr + header.p_vaddr;
        const std::uintptr_t first = std::max(begin, page_of(start));
        const std::uintptr_t last = std::min(end, round_up(start + header.p_memsz, page_size()));
        if (header.p_type == PT_LOAD && first < last)
            executable.parts.push_back(
                {{pointer(first), last - first}, std::max(first, start + header.p_filesz) - first});
    }
    return executable;
}

}  // namespace

const Executable& Executable::instance() {
    static const auto* const executable = [] {
        auto* found = new Executable;  // never destroyed: exit handlers use it
        // The first object is the executable.
        dl_iterate_phdr(
            [](dl_phdr_info* loaded, std::size_t, void* result) {
                *static_cast<Executable*>(result) = describe(*loaded);
                return 1;
            },
            found);
        return found;
    }();
    return *executable;
}

void fail_for_other_executable(int pe) {
    fail("PE ", pe,
         " runs a different executable, so static variables are not symmetric with it. Use the symmetric heap.");
}

}  // namespace railshmem

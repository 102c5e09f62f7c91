#include "base/symbols.hpp"

#include <link.h>

#include <filesystem>

#include "base/text.hpp"

namespace railshmem {
namespace {

struct RunningFile {
    explicit RunningFile(const std::string& process) : file(concat("/proc/", process, "/exe")) {
        std::error_code ignored;
        path = std::filesystem::read_symlink(file, ignored);
        if (const std::string_view mark = " (deleted)"; path.ends_with(mark)) path.resize(path.size() - mark.size());
    }

    std::string file;
    std::string path;
};

// It is never destroyed, since the library finalizes after the program's destructors.
RunningFile& running_executable() {
    static auto* const only = new RunningFile("self");
    return *only;
}

}  // namespace

Place place_of(const void* address) {
    struct Search {
        std::uintptr_t address;
        const char* name;
        std::uintptr_t base;
    } search{reinterpret_cast<std::uintptr_t>(address), nullptr, 0};
    const auto look = [](dl_phdr_info* object, std::size_t /*size*/, void* argument) {
        Search& wanted = *static_cast<Search*>(argument);
        for (const ElfW(Phdr) & part : std::span(object->dlpi_phdr, object->dlpi_phnum))
            if (part.p_type == PT_LOAD && wanted.address - object->dlpi_addr - part.p_vaddr < part.p_memsz)
                return wanted = {wanted.address, object->dlpi_name, object->dlpi_addr}, 1;
        return 0;
    };
    if (dl_iterate_phdr(look, &search) == 0) return {};
    std::error_code ignored;
    return {*search.name ? std::filesystem::absolute(search.name, ignored).string() : running_executable().path,
            search.address - search.base};
}

std::string file_of(const std::string& object) {
    return object == running_executable().path ? running_executable().file : object;
}

void use_executable_of(std::int64_t process) { running_executable() = RunningFile(std::to_string(process)); }

bool is_library_header(const std::string& file) {
    for (const char* header : {"railshmem/overloads.h", "railshmem/extension_names.h", "shmemx.h", "shmemx.hpp"})
        if (file.ends_with(header)) return true;
    return file.find("/include/c++/") != std::string::npos;
}

}  // namespace railshmem

// What the executable's file says that it was built with.
#pragma once

#include <link.h>

#include <fstream>
#include <string_view>

namespace railshmem {

// Whether one of its sections, or a library that it is linked with, has a name that starts so.
inline bool executable_names(std::initializer_list<std::string_view> starts) {
    std::ifstream file("/proc/self/exe", std::ios::binary);
    const auto read = [&](std::size_t offset, void* to, std::size_t size) {
        return file.seekg(static_cast<std::streamoff>(offset))
            .read(static_cast<char*>(to), static_cast<std::streamsize>(size))
            .good();
    };
    ElfW(Ehdr) header{};
    read(0, &header, sizeof header);
    ElfW(Shdr) section{};
    for (std::size_t index = 0;
         index < header.e_shnum && read(header.e_shoff + index * sizeof section, &section, sizeof section); ++index) {
        // The dynamic linker's table of names is the one that is loaded.
        if (section.sh_type != SHT_STRTAB || (index != header.e_shstrndx && !(section.sh_flags & SHF_ALLOC))) continue;
        std::string names(section.sh_size, '\0');
        read(section.sh_offset, names.data(), names.size());
        for (const std::string_view start : starts)
            if (names.find('\0' + std::string(start)) != std::string::npos) return true;
    }
    return false;
}

}  // namespace railshmem

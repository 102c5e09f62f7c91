// Where the loader put the executable's variables and constants.
#pragma once

#include <cstdint>
#include <vector>

#include "memory/segments.hpp"

namespace railshmem {

struct Executable {
    struct Part {
        Extent pages;
        std::size_t from_file = 0;  // the bytes at its start that the file supplies; the rest began as zeros
    };

    Extent image;                // everything that was loaded
    Extent data;                 // whole pages: from the first writable byte after the relocations, to the last
    std::vector<Part> parts;     // what is mapped within `data`
    std::uint64_t identity = 0;  // equal in processes whose variables lie at equal offsets

    static const Executable& instance();
};

[[noreturn]] void fail_for_other_executable(int pe);

}  // namespace railshmem

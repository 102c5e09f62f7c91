// What the kernel tells of this process in /proc/self/stat.
#pragma once

#include <cstdint>
#include <fstream>
#include <sstream>
#include <string>

namespace railshmem {

// A numeric field, by its number in proc(5), or UINT64_MAX if it cannot be read.
inline std::uint64_t process_statistic(int field) {
    std::string all;
    std::getline(std::ifstream("/proc/self/stat"), all, '\0');
    std::istringstream fields(all.substr(all.rfind(')') + 1));
    std::string skipped;
    for (int number = 3; number < field; ++number) fields >> skipped;
    std::uint64_t value = 0;
    return fields >> value ? value : UINT64_MAX;
}

}  // namespace railshmem

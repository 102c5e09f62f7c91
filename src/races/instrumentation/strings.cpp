// memcpy and its kin. oshcc has the linker turn the program's calls of them into these, and its list must match.
#include <cstring>

#include "races/instrumentation/library.hpp"

namespace railshmem::races {
namespace {

void touch_range(const void* address, std::size_t size, bool writes, const char* function) {
    const auto at = reinterpret_cast<std::uintptr_t>(address);
    for (const WatchedRange& range : {watched.variables, watched.heap, watched.others})
        if (size > 0 && range.size > 0 && (at - range.start < range.size || range.start - at < size))
            return library->range_access(address, size, writes, function);
}

void touch_copy(const void* to, const void* from, std::size_t size, const char* function) {
    touch_range(from, size, false, function);
    touch_range(to, size, true, function);
}

// Up to the first difference, since what follows it need not be read.
int compare(const void* left, const void* right, std::size_t most, bool are_strings, const char* function) {
    const auto* a = static_cast<const unsigned char*>(left);
    const auto* b = static_cast<const unsigned char*>(right);
    std::size_t same = 0;
    while (same < most && a[same] == b[same] && (!are_strings || a[same] != 0)) ++same;
    for (const void* each : {left, right}) touch_range(each, std::min(same + 1, most), false, function);
    return same == most ? 0 : a[same] - b[same];
}

}  // namespace
}  // namespace railshmem::races

using namespace railshmem::races;

EXPORTED void* __wrap_memcpy(void* to, const void* from, std::size_t size) {
    return touch_copy(to, from, size, "memcpy"), std::memmove(to, from, size);
}
EXPORTED void* __wrap_memmove(void* to, const void* from, std::size_t size) {
    return touch_copy(to, from, size, "memmove"), std::memmove(to, from, size);
}
EXPORTED void* __wrap_mempcpy(void* to, const void* from, std::size_t size) {
    return touch_copy(to, from, size, "mempcpy"), mempcpy(to, from, size);
}
EXPORTED void* __wrap_memset(void* to, int value, std::size_t size) {
    return touch_range(to, size, true, "memset"), std::memset(to, value, size);
}
EXPORTED void __wrap_bzero(void* to, std::size_t size) {
    touch_range(to, size, true, "bzero"), std::memset(to, 0, size);
}
EXPORTED int __wrap_memcmp(const void* left, const void* right, std::size_t size) {
    return compare(left, right, size, false, "memcmp");
}
EXPORTED int __wrap_bcmp(const void* left, const void* right, std::size_t size) {
    return compare(left, right, size, false, "bcmp");
}
EXPORTED int __wrap_strcmp(const char* left, const char* right) {
    return compare(left, right, SIZE_MAX, true, "strcmp");
}
EXPORTED int __wrap_strncmp(const char* left, const char* right, std::size_t most) {
    return compare(left, right, most, true, "strncmp");
}
EXPORTED std::size_t __wrap_strlen(const char* text) {
    const std::size_t length = std::strlen(text);
    return touch_range(text, length + 1, false, "strlen"), length;
}
EXPORTED char* __wrap_strcpy(char* to, const char* from) {
    const std::size_t size = std::strlen(from) + 1;
    return touch_copy(to, from, size, "strcpy"), static_cast<char*>(std::memcpy(to, from, size));
}
EXPORTED char* __wrap_strncpy(char* to, const char* from, std::size_t size) {
    touch_range(from, std::min(strnlen(from, size) + 1, size), false, "strncpy");
    return touch_range(to, size, true, "strncpy"), std::strncpy(to, from, size);
}

// Clang calls these for the copies that it makes itself.
EXPORTED [[gnu::alias("__wrap_memcpy")]] void* __tsan_memcpy(void* to, const void* from, std::size_t size);
EXPORTED [[gnu::alias("__wrap_memmove")]] void* __tsan_memmove(void* to, const void* from, std::size_t size);
EXPORTED [[gnu::alias("__wrap_memset")]] void* __tsan_memset(void* to, int value, std::size_t size);

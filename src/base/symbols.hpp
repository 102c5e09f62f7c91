// What symbol tables and debug information say of a place in a program. It is slow, and any thread may ask. What is not
// known is empty.
#pragma once

#include <cstdint>
#include <string>

namespace railshmem {

// An address, in a form that means the same in another process.
struct Place {
    std::string object;        // the path of the executable or library; empty for an address in none
    std::uint64_t offset = 0;  // from where that is loaded

    auto operator<=>(const Place&) const = default;
    void fields(auto& visit) { visit(object, offset); }
};
// This one is quick.
Place place_of(const void* address);

// The file to read for an object. A running executable may have been replaced at its path.
std::string file_of(const std::string& object);
// That of this process serves until this is called.
void use_executable_of(std::int64_t process);

struct Symbol {
    std::string name;        // as the linker has it
    std::size_t offset = 0;  // from it
};
Symbol symbol_at(const Place& place);

struct SourceLine {
    std::string file;
    int line = 0;
    std::string function;
};
// Of the call that returns to the place. Code of our headers that was inlined there is passed over.
SourceLine line_before(const Place& place);

// Ours, or the C++ library's, through which a container calls our allocator.
bool is_library_header(const std::string& file);

}  // namespace railshmem

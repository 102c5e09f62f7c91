// What the symbol tables and the debug information of this process say of an address. It is slow, and any thread may
// ask. What is not known is empty.
#pragma once

#include <string>

namespace railshmem {

struct Symbol {
    std::string object;      // the path of the executable or library
    std::string name;        // as the linker has it
    std::size_t offset = 0;  // from the symbol, or without one from the object's start
};
Symbol symbol_at(const void* address);

struct SourceLine {
    std::string file;
    int line = 0;
    std::string function;
};
// Of the call that returns to the address. Code of our headers that was inlined there is passed over.
SourceLine line_before(const void* return_address);

}  // namespace railshmem

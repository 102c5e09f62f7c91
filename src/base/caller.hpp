// Places in the user's program, for messages.
#pragma once

#include <array>
#include <ostream>

#include "base/symbols.hpp"

namespace railshmem {

// The file and line if they are known, and the function, or failing that the object and an offset.
SourceLine describe_call(const void* return_address);

// While a thread runs a non-blocking collective: the return address of the call that started it.
inline constinit thread_local const void* deferred_call = nullptr;

// A thread's stack at one moment. Taking it is quick, and describing it is not.
class Stack {
public:
    static Stack here();

    // Where the program called the library, such as "at solver.c:42 in relax". Empty in the library's own threads.
    [[nodiscard]] std::string caller() const;

private:
    std::array<void*, 32> frames_{};
};

// Prints with the name of its variable, if it has one: "0x5638c0 (flags+8)".
struct Address {
    const void* pointer;
};
std::ostream& operator<<(std::ostream& out, Address address);
// That name alone, or nothing.
std::string variable_at(const void* address);

}  // namespace railshmem

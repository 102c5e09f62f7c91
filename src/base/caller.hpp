// Places in the user's program, for messages.
#pragma once

#include <array>
#include <ostream>
#include <vector>

#include "base/symbols.hpp"

namespace railshmem {

// Of the call that returns there: the file and line if they are known, and the function, or failing that the object and
// an offset.
SourceLine describe_call(const Place& place);

// While a thread runs a non-blocking collective: the return address of the call that started it.
inline constinit thread_local const void* deferred_call = nullptr;

// The return addresses around a call of the library, innermost first.
using CallPath = std::vector<Place>;
// Where the program made it. The function is empty in the library's own threads.
SourceLine caller_in(const CallPath& path);
// Such as "at solver.c:42 in relax", or nothing.
std::string text_of(const SourceLine& call);

// A thread's stack at one moment. Taking it is quick, and describing it is not.
class Stack {
public:
    static Stack here();
    // That of a call of the library which returns there.
    static Stack called_from(const void* return_address);

    auto operator<=>(const Stack&) const = default;

    [[nodiscard]] CallPath path() const;
    [[nodiscard]] std::string caller() const { return text_of(caller_in(path())); }

private:
    std::array<void*, 32> frames_{};
};

// Prints with the name of its variable, if it has one: "0x5638c0 (flags+8)".
struct Address {
    const void* pointer;
};
std::ostream& operator<<(std::ostream& out, Address address);
// That name alone, or nothing.
std::string variable_at(const Place& place);

}  // namespace railshmem

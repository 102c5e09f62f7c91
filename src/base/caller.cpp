#include "base/caller.hpp"

#include <cxxabi.h>
#include <execinfo.h>

#include <cstdlib>

#include "base/text.hpp"

namespace railshmem {
namespace {

std::string file_name(const std::string& path) { return path.substr(path.rfind('/') + 1); }

// Without the parameters, and the suffixes that compilers give to local variables and to copies of functions.
std::string readable(const std::string& symbol) {
    std::string name = symbol.substr(0, symbol.find_first_of(".@"));
    if (char* plain = name.starts_with("_Z") ? abi::__cxa_demangle(name.c_str(), nullptr, nullptr, nullptr) : nullptr) {
        name = plain;
        std::free(plain);
    }
    const std::size_t parameters = name.rfind('(');
    return name.ends_with(')') && parameters != std::string::npos ? name.substr(0, parameters) : name;
}

Symbol symbol_before(const void* return_address) { return symbol_at(static_cast<const char*>(return_address) - 1); }

// The names serve where the library is linked statically.
bool is_ours(const Symbol& code) {
    return file_name(code.object).starts_with("librailshmem") || code.name.starts_with("pshmem") ||
           code.name.find("9railshmem") != std::string::npos;
}

}  // namespace

SourceLine describe_call(const void* return_address) {
    SourceLine place = line_before(return_address);
    if (!place.function.empty()) return place;
    const Symbol code = symbol_before(return_address);
    place.function =
        code.name.empty() ? concat(file_name(code.object), "+0x", std::hex, code.offset) : readable(code.name);
    return place;
}

Stack Stack::here() {
    Stack stack;
    backtrace(stack.frames_.data(), static_cast<int>(stack.frames_.size()));
    return stack;
}

std::string Stack::caller() const {
    const void* call = nullptr;
    for (std::size_t n = 0; n + 1 < frames_.size() && frames_[n]; ++n)
        if (is_ours(symbol_before(frames_[n]))) call = frames_[n + 1];
    if (deferred_call) call = deferred_call;
    if (!call) return {};
    const std::string object = file_name(symbol_before(call).object);
    for (const char* system : {"libstdc++.", "libc.so", "libpthread", "ld-linux", "libpmix", "libasan", "libtsan"})
        if (object.starts_with(system)) return {};
    const auto [file, line, function] = describe_call(call);
    return file.empty() ? "in " + function : concat("at ", file, ':', line, " in ", function);
}

std::string variable_at(const void* address) {
    const Symbol variable = symbol_at(address);
    if (variable.name.empty()) return {};
    return concat(readable(variable.name), variable.offset == 0 ? "" : concat('+', variable.offset));
}

std::ostream& operator<<(std::ostream& out, Address address) {
    const std::string name = variable_at(address.pointer);
    return out << address.pointer << (name.empty() ? "" : concat(" (", name, ')'));
}

}  // namespace railshmem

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

Symbol symbol_before(const Place& place) { return symbol_at({place.object, place.offset - 1}); }

bool is_in_library(const Place& place) { return file_name(place.object).starts_with("librailshmem"); }

// The names serve where the library is linked statically.
bool is_ours(const Place& place) {
    if (is_in_library(place)) return true;
    const std::string name = symbol_before(place).name;
    return name.starts_with("pshmem") || name.find("9railshmem") != std::string::npos;
}

bool is_of_system(const Place& place) {
    const std::string object = file_name(place.object);
    for (const char* system : {"libstdc++.", "libc.so", "libpthread", "ld-linux", "libpmix", "libasan", "libtsan"})
        if (object.starts_with(system)) return true;
    return false;
}

}  // namespace

SourceLine describe_call(const Place& place) {
    SourceLine call = line_before(place);
    if (!call.function.empty()) return call;
    const std::string name = symbol_before(place).name;
    call.function = name.empty() ? concat(file_name(place.object), "+0x", std::hex, place.offset - 1) : readable(name);
    return call;
}

// Without optimization, functions of our headers have frames of their own.
SourceLine caller_in(const CallPath& path) {
    const auto last = std::find_if(path.rbegin(), path.rend(),
                                   [](const Place& place) { return !is_of_system(place) && is_ours(place); });
    if (last == path.rend() || last == path.rbegin() || is_of_system(*last.base())) return {};
    for (auto place = last.base(); place != path.end() && !is_of_system(*place); ++place)
        if (SourceLine call = describe_call(*place); !is_library_header(call.file)) return call;
    return describe_call(*last.base());
}

std::string text_of(const SourceLine& call) {
    if (call.function.empty()) return {};
    return call.file.empty() ? "in " + call.function : concat("at ", call.file, ':', call.line, " in ", call.function);
}

Stack Stack::here() {
    if (deferred_call) return called_from(deferred_call);
    Stack stack;
    backtrace(stack.frames_.data(), static_cast<int>(stack.frames_.size()));
    return stack;
}

Stack Stack::called_from(const void* return_address) {
    Stack stack;
    stack.frames_ = {reinterpret_cast<char*>(&here) + 1, const_cast<void*>(return_address)};
    return stack;
}

CallPath Stack::path() const {
    CallPath path;
    for (const void* frame : frames_) {
        if (!frame) break;
        Place place = place_of(frame);
        if (is_in_library(place)) {
            // The program has called us from a handler.
            if (!path.empty() && is_in_library(path.front()) &&
                !std::all_of(path.begin() + 1, path.end(), is_of_system))
                break;
            path.clear();
        }
        path.push_back(std::move(place));
    }
    if (path.size() > 12 && is_in_library(path.front())) path.resize(12);
    return path;
}

std::string variable_at(const Place& place) {
    const Symbol variable = symbol_at(place);
    if (variable.name.empty()) return {};
    // Clang puts the function's name before that of its static variable.
    const std::size_t dot = variable.name.find('.');
    const bool has_function =
        dot != std::string::npos && std::isalpha(variable.name[dot + 1]) != 0 && !variable.name.starts_with("_Z");
    return concat(readable(variable.name.substr(has_function ? dot + 1 : 0)),
                  variable.offset == 0 ? "" : concat('+', variable.offset));
}

std::ostream& operator<<(std::ostream& out, Address address) {
    const std::string name = variable_at(place_of(address.pointer));
    return out << address.pointer << (name.empty() ? "" : concat(" (", name, ')'));
}

}  // namespace railshmem

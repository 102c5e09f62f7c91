#include <dwarf.h>
#include <elfutils/libdwfl.h>
#include <fcntl.h>
#include <unistd.h>

#include <cstdlib>
#include <map>
#include <mutex>

#include "base/symbols.hpp"

namespace railshmem {
namespace {

std::mutex mutex;

// Each object is read as if it were loaded at 0, and stays open. Null if it cannot be read.
Dwfl_Module* module_of(const std::string& object) {
    static const Dwfl_Callbacks callbacks{dwfl_build_id_find_elf, dwfl_standard_find_debuginfo, nullptr, nullptr};
    static auto* const modules = new std::map<std::string, Dwfl_Module*>;
    const auto [entry, is_new] = modules->try_emplace(object);
    if (!is_new || object.empty()) return entry->second;
    const int file = open(file_of(object).c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (file < 0) return nullptr;
    Dwfl* session = dwfl_begin(&callbacks);
    entry->second = dwfl_report_elf(session, object.c_str(), object.c_str(), file, 0, true);
    dwfl_report_end(session, nullptr, nullptr);
    if (!entry->second) close(file), dwfl_end(session);
    return entry->second;
}

std::string or_empty(const char* text) { return text ? text : ""; }

Dwarf_Word number_of(Dwarf_Die& entry, unsigned attribute) {
    Dwarf_Attribute found;
    Dwarf_Word number = 0;
    dwarf_formudata(dwarf_attr(&entry, attribute, &found), &number);
    return number;
}

SourceLine line_in(Dwarf_Die& unit, Dwarf_Addr address) {
    SourceLine result;
    Dwarf_Line* line = dwarf_getsrc_die(&unit, address);
    result.file = or_empty(dwarf_linesrc(line, nullptr, nullptr));
    dwarf_lineno(line, &result.line);

    Dwarf_Die* innermost = nullptr;
    Dwarf_Die* scopes = nullptr;
    const int count = dwarf_getscopes(&unit, address, &innermost) > 0 ? dwarf_getscopes_die(innermost, &scopes) : 0;
    Dwarf_Files* files = nullptr;
    dwarf_getsrcfiles(&unit, &files, nullptr);
    for (int n = 0; n < count && dwarf_tag(&scopes[n]) != DW_TAG_subprogram; ++n) {
        if (dwarf_tag(&scopes[n]) != DW_TAG_inlined_subroutine) continue;
        if (!is_library_header(result.file)) {
            result.function = or_empty(dwarf_diename(&scopes[n]));
            break;
        }
        result.file = or_empty(dwarf_filesrc(files, number_of(scopes[n], DW_AT_call_file), nullptr, nullptr));
        result.line = static_cast<int>(number_of(scopes[n], DW_AT_call_line));
    }
    std::free(innermost);
    std::free(scopes);
    return result;
}

}  // namespace

Symbol symbol_at(const Place& place) {
    const std::lock_guard lock(mutex);
    Dwfl_Module* module = module_of(place.object);
    GElf_Off offset = 0;
    GElf_Sym entry{};
    const char* name =
        module ? dwfl_module_addrinfo(module, place.offset, &offset, &entry, nullptr, nullptr, nullptr) : nullptr;
    return name && offset < entry.st_size ? Symbol{name, offset} : Symbol{};
}

// Clang writes no index of addresses, so the units are searched.
SourceLine line_before(const Place& place) {
    const std::lock_guard lock(mutex);
    const Dwarf_Addr address = place.offset - 1;
    Dwfl_Module* module = module_of(place.object);
    Dwarf_Addr bias = 0;
    for (Dwarf_Die* unit = nullptr; module && (unit = dwfl_module_nextcu(module, unit, &bias));)
        if (dwarf_haspc(unit, address - bias) > 0) return line_in(*unit, address - bias);
    return {};
}

}  // namespace railshmem

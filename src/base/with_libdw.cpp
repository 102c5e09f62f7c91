#include <dlfcn.h>
#include <dwarf.h>
#include <elfutils/libdwfl.h>
#include <unistd.h>

#include <cstdlib>
#include <mutex>

#include "base/symbols.hpp"

namespace railshmem {
namespace {

std::mutex mutex;

// The list of objects is read again on a miss, since the program may have loaded more.
Dwfl_Module* module_at(Dwarf_Addr address) {
    static const Dwfl_Callbacks callbacks{dwfl_linux_proc_find_elf, dwfl_standard_find_debuginfo, nullptr, nullptr};
    static Dwfl* const session = dwfl_begin(&callbacks);
    const auto find = [&]() -> Dwfl_Module* {
        Dwfl_Module* module = dwfl_addrmodule(session, address);
        Dwarf_Addr end = 0;
        if (module) dwfl_module_info(module, nullptr, nullptr, &end, nullptr, nullptr, nullptr, nullptr);
        return address < end ? module : nullptr;
    };
    if (Dwfl_Module* module = find()) return module;
    dwfl_report_begin(session);
    dwfl_linux_proc_report(session, getpid());
    dwfl_report_end(session, nullptr, nullptr);
    return find();
}

std::string text_of(const char* text) { return text ? text : ""; }

bool is_our_header(const std::string& file) {
    return file.ends_with("railshmem/overloads.h") || file.ends_with("shmemx.h") || file.ends_with("shmemx.hpp");
}

Dwarf_Word number_of(Dwarf_Die& entry, unsigned attribute) {
    Dwarf_Attribute found;
    Dwarf_Word number = 0;
    dwarf_formudata(dwarf_attr(&entry, attribute, &found), &number);
    return number;
}

SourceLine line_in(Dwarf_Die& unit, Dwarf_Addr address) {
    SourceLine result;
    Dwarf_Line* line = dwarf_getsrc_die(&unit, address);
    result.file = text_of(dwarf_linesrc(line, nullptr, nullptr));
    dwarf_lineno(line, &result.line);

    Dwarf_Die* innermost = nullptr;
    Dwarf_Die* scopes = nullptr;
    const int count = dwarf_getscopes(&unit, address, &innermost) > 0 ? dwarf_getscopes_die(innermost, &scopes) : 0;
    Dwarf_Files* files = nullptr;
    dwarf_getsrcfiles(&unit, &files, nullptr);
    for (int n = 0; n < count && dwarf_tag(&scopes[n]) != DW_TAG_subprogram; ++n) {
        if (dwarf_tag(&scopes[n]) != DW_TAG_inlined_subroutine) continue;
        if (!is_our_header(result.file)) {
            result.function = text_of(dwarf_diename(&scopes[n]));
            break;
        }
        result.file = text_of(dwarf_filesrc(files, number_of(scopes[n], DW_AT_call_file), nullptr, nullptr));
        result.line = static_cast<int>(number_of(scopes[n], DW_AT_call_line));
    }
    std::free(innermost);
    std::free(scopes);
    return result;
}

}  // namespace

// Variables that began as zeros lie behind an object's mapping, so the nearest object below the address is asked.
Symbol symbol_at(const void* pointer) {
    const std::lock_guard lock(mutex);
    const auto address = reinterpret_cast<Dwarf_Addr>(pointer);
    Dl_info loaded{};
    Dwfl_Module* module =
        dladdr(pointer, &loaded) ? module_at(reinterpret_cast<Dwarf_Addr>(loaded.dli_fbase)) : nullptr;
    if (!module) return {};
    Dwarf_Addr start = 0;
    Symbol symbol{
        text_of(dwfl_module_info(module, nullptr, &start, nullptr, nullptr, nullptr, nullptr, nullptr)), {}, 0};
    GElf_Off offset = 0;
    GElf_Sym entry{};
    const char* name = dwfl_module_addrinfo(module, address, &offset, &entry, nullptr, nullptr, nullptr);
    if (name && offset < entry.st_size) symbol.name = name;
    symbol.offset = symbol.name.empty() ? address - start : offset;
    return symbol;
}

// Clang writes no index of addresses, so the units are searched.
SourceLine line_before(const void* return_address) {
    const std::lock_guard lock(mutex);
    const Dwarf_Addr address = reinterpret_cast<Dwarf_Addr>(return_address) - 1;
    Dwfl_Module* module = module_at(address);
    Dwarf_Addr bias = 0;
    for (Dwarf_Die* unit = nullptr; module && (unit = dwfl_module_nextcu(module, unit, &bias));)
        if (dwarf_haspc(unit, address - bias) > 0) return line_in(*unit, address - bias);
    return {};
}

}  // namespace railshmem

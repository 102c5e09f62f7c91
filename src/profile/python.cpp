#include "profile/python.hpp"

#include <dlfcn.h>

#include <cstring>
#include <map>
#include <mutex>

namespace railshmem::profile {
namespace {

// All are of Python's stable interface.
template <class Result, class... Arguments>
auto python(const char* name) {
    return reinterpret_cast<Result (*)(Arguments...)>(dlsym(RTLD_DEFAULT, name));
}

std::string attribute(void* object, const char* name) {
    void* text = python<void*, void*, const char*>("PyObject_GetAttrString")(object, name);
    void* bytes = text ? python<void*, void*>("PyUnicode_EncodeFSDefault")(text) : nullptr;
    std::string result = bytes ? python<const char*, void*>("PyBytes_AsString")(bytes) : "";
    python<void>("PyErr_Clear")();
    for (void* reference : {text, bytes}) python<void, void*>("Py_DecRef")(reference);
    return result;
}

}  // namespace

bool is_called_by_python(const void* return_address) {
    Dl_info caller{};
    return dlsym(RTLD_DEFAULT, "PyFrame_GetCode") && dladdr(return_address, &caller) &&
           (std::strstr(caller.dli_fname, "/libffi") || std::strstr(caller.dli_fname, "/_ctypes"));
}

const PythonLine* python_line() {
    static const auto is_running = python<int>("Py_IsInitialized");
    static const auto take_lock = python<int>("PyGILState_Ensure");
    static const auto release_lock = python<void, int>("PyGILState_Release");
    static const auto present_frame = python<void*>("PyEval_GetFrame");
    static const auto code_of = python<void*, void*>("PyFrame_GetCode");
    static const auto line_of = python<int, void*>("PyFrame_GetLineNumber");
    static const auto let_go = python<void, void*>("Py_DecRef");
    static auto* const lines = new std::map<std::pair<void*, int>, PythonLine>;
    static std::mutex mutex;  // some interpreters have no lock of their own

    if (!is_running()) return nullptr;
    const int before = take_lock();
    const PythonLine* found = nullptr;
    if (void* frame = present_frame()) {
        void* code = code_of(frame);
        const int line = line_of(frame);
        const std::lock_guard lock(mutex);
        // A new entry keeps the reference, so that no other code gets that address.
        if (const auto entry = lines->find({code, line}); entry != lines->end())
            found = &entry->second, let_go(code);
        else
            found = &((*lines)[{code, line}] = {attribute(code, "co_filename"), attribute(code, "co_name"), line});
    }
    release_lock(before);
    return found;
}

}  // namespace railshmem::profile

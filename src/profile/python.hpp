// All calls through Python's ctypes return to one place, so the interpreter is asked for the line.
#pragma once

#include <string>

namespace railshmem::profile {

struct PythonLine {
    std::string file;
    std::string function;
    int line;
};

bool is_called_by_python(const void* return_address);
// That of this thread, which lasts as long as the process. Null if it runs no Python code.
const PythonLine* python_line();

}  // namespace railshmem::profile

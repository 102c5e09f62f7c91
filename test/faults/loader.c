/* loader MODULE. Like an interpreter, it is not linked with the library. */
#include <dlfcn.h>
#include <stdio.h>

int main(int argc, char** argv) {
    void* module = argc == 2 ? dlopen(argv[1], RTLD_NOW | RTLD_LOCAL) : NULL;
    int (*run_module)(void) = NULL;
    if (module) *(void**)&run_module = dlsym(module, "run_module");
    if (run_module) return run_module();
    fprintf(stderr, "loader: %s\n", argc == 2 ? dlerror() : "name one module");
    return 2;
}

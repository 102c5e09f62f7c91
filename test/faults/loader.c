/* loader MODULE [threaded]. Like an interpreter, it is not linked with the library, and may have started a thread. */
#include <dlfcn.h>
#include <stdio.h>

#include "counting_thread.h"

static long exposed;

int main(int argc, char** argv) {
    if (argc > 2) start_counting();
    void* module = argc >= 2 ? dlopen(argv[1], RTLD_NOW | RTLD_LOCAL) : NULL;
    int (*run_module)(long*) = NULL;
    if (module) *(void**)&run_module = dlsym(module, "run_module");
    if (run_module) return run_module(&exposed) != 0 || (argc > 2 && !stop_counting());
    fprintf(stderr, "loader: %s\n", argc >= 2 ? dlerror() : "name one module");
    return 2;
}

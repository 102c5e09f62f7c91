/* loader MODULE [threaded]. Like an interpreter, it is not linked with the library, and may have started a thread. */
#include <dlfcn.h>
#include <signal.h>
#include <stdio.h>

#include "counting_thread.h"

static long exposed;

static void on_signal(int number) { (void)number; }

int main(int argc, char** argv) {
    if (argc > 2) start_counting();
    signal(SIGTERM, on_signal);
    void* module = argc >= 2 ? dlopen(argv[1], RTLD_NOW | RTLD_LOCAL) : NULL;
    if (signal(SIGTERM, SIG_DFL) != on_signal) return fputs("loader: its handler is gone\n", stderr), 3;
    int (*run_module)(long*) = NULL;
    if (module) *(void**)&run_module = dlsym(module, "run_module");
    if (run_module) return run_module(&exposed) != 0 || (argc > 2 && !stop_counting());
    fprintf(stderr, "loader: %s\n", argc >= 2 ? dlerror() : "name one module");
    return 2;
}

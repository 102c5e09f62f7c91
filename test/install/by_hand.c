/* Preloaded by test/install/by-hand. It turns a program's shmem_init into shmemx_init_with, with a gather through
 * files, and checks when and where that is called. */
#include <pthread.h>
#include <shmemx.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

static int rank, size, is_inside;
static pthread_t caller;

static int number(const char* name) {
    const char* text = getenv(name);
    return text ? (int)strtol(text, NULL, 10) : -1;
}

static int gather(const void* mine, void* all, size_t bytes, void* folder) {
    static int round;
    if (!is_inside || !pthread_equal(caller, pthread_self())) abort();
    char path[512];
    snprintf(path, sizeof path, "%s/%d.%d", (char*)folder, ++round, rank);
    FILE* file = fopen(path, "w");
    if (!file || (fwrite(mine, bytes, 1, file) != 1) + fclose(file) != 0) return 1;
    for (int other = 0; other < size; usleep(1000)) {
        snprintf(path, sizeof path, "%s/%d.%d", (char*)folder, round, other);
        file = fopen(path, "r");
        if (!file) continue;
        other += (int)fread((char*)all + (size_t)other * bytes, bytes, 1, file);
        fclose(file);
    }
    return 0;
}

void shmem_init(void) {
    rank = number("RANK"), size = number("WORLD_SIZE"), caller = pthread_self(), is_inside = 1;
    if (shmemx_init_with(rank, size, gather, getenv("GATHER_FOLDER")) != 0) exit(98);
    is_inside = 0;
}

int shmem_init_thread(int requested, int* provided) {
    shmem_init();
    *provided = requested;
    return 0;
}

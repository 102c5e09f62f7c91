// Queries, pointers to other PEs' memory, and starting more than once.
#include <unistd.h>

#include "suite.h"

void test_queries(void) {
    int major = 0;
    int minor = 0;
    int level = -1;
    int initialized = 0;
    char name[SHMEM_MAX_NAME_LEN];
    shmem_info_get_version(&major, &minor);
    shmem_info_get_name(name);
    shmem_query_thread(&level);
    shmem_query_initialized(&initialized);
    CHECK(major == 1 && minor == 6 && major == SHMEM_MAJOR_VERSION && minor == SHMEM_MINOR_VERSION);
    CHECK(strcmp(name, SHMEM_VENDOR_STRING) == 0);
    CHECK(initialized && level >= SHMEM_THREAD_SINGLE && level <= SHMEM_THREAD_MULTIPLE);
    CHECK(_my_pe() == me && _num_pes() == pes);
    for (int pe = -1; pe <= pes; ++pe) CHECK(shmem_pe_accessible(pe) == (pe >= 0 && pe < pes));

    void* private = private_memory(8);
    CHECK(shmem_addr_accessible(arena(false, 1), next_pe) && shmem_addr_accessible(arena(true, 1), next_pe));
    CHECK(!shmem_addr_accessible(private, next_pe) && !shmem_addr_accessible(&major, next_pe));
    CHECK(!shmem_addr_accessible(arena(false, 1), pes));
    free(private);

    // Initialized data lies in another section than the static arena.
    static int preset = 42;
    CHECK(shmem_int_atomic_swap(&preset, me, next_pe) == 42);
    shmem_barrier_all();
    CHECK(preset == previous_pe);

    const double before = shmemx_wtime();
    usleep(2000);
    CHECK(shmemx_wtime() - before >= 0.002);
    shmem_pcontrol(2, "ignored");
}

static void check_pointers(int* words, shmem_team_t reversed, bool is_heap) {
    memset(words, 0, pes * sizeof(int));
    shmem_sync_all();
    for (int pe = 0; pe < pes; ++pe) {
        int* remote = shmem_ptr(&words[me], pe);
        const int shared_number = shmem_team_translate_pe(SHMEM_TEAM_WORLD, pe, SHMEM_TEAM_SHARED);
        CHECK(shmem_team_ptr(reversed, &words[me], pes - 1 - pe) == remote);
        if (is_heap) CHECK((remote != NULL) == (shared_number >= 0));
        if (shared_number >= 0) CHECK(shmem_team_ptr(SHMEM_TEAM_SHARED, &words[me], shared_number) == remote);
        if (remote) *remote = me + 1;
    }
    shmem_sync_all();
    for (int pe = 0; pe < pes; ++pe) CHECK(words[pe] == (shmem_ptr(words, pe) ? pe + 1 : 0));
    CHECK(words[me] == me + 1);
    CHECK(!shmem_team_ptr(SHMEM_TEAM_INVALID, words, 0));
}

void test_pointers(void) {
    shmem_team_t reversed = reversed_team();
    check_pointers((int*)arena(false, pes * sizeof(int)), reversed, true);
    check_pointers((int*)arena(true, pes * sizeof(int)), reversed, false);
    shmem_team_destroy(reversed);

    static char host[256];
    char other[sizeof host];
    int neighbors = 0;
    CHECK(gethostname(host, sizeof host - 1) == 0);
    shmem_sync_all();
    for (int pe = 0; pe < pes; ++pe) {
        shmem_getmem(other, host, sizeof host, pe);
        const int number = strcmp(host, other) == 0 ? neighbors++ : -1;
        CHECK(shmem_team_translate_pe(SHMEM_TEAM_WORLD, pe, SHMEMX_TEAM_NODE) == number);
    }
    CHECK(shmem_team_n_pes(SHMEMX_TEAM_NODE) == neighbors);
    const int sharing = getenv("SHMEM_DISABLE_SHARED_MEMORY") ? 1 : neighbors;
    CHECK(shmem_team_n_pes(SHMEM_TEAM_SHARED) == sharing);

    describe("collectives on the predefined teams");
    static int source = 1, counted[2];
    CHECK(shmem_sum_reduce(SHMEMX_TEAM_NODE, &counted[0], &source, 1) == 0 && counted[0] == neighbors);
    CHECK(shmem_sum_reduce(SHMEM_TEAM_SHARED, &counted[1], &source, 1) == 0 && counted[1] == sharing);
}

void test_nested_init(void) {
    static int word;
    int level = -1;
    int* block = heap_memory(sizeof(int));
    shmem_init();
    CHECK(shmem_init_thread(SHMEM_THREAD_SINGLE, &level) == 0);
    for (int round = 1; round <= 2; ++round) {
        shmem_int_p(block, round, next_pe);
        shmem_finalize();  // an inner one is a barrier, and releases nothing
        CHECK(*block == round && shmem_my_pe() == me);
        shmem_sync_all();
    }
    if (quick) {  // the threaded groups start the library again too
        shmem_free(block);
        return;
    }

    describe("the last finalize completes operations, and takes teams, contexts and blocks with it");
    const size_t available = shmemx_heap_available();
    for (int round = 1; round <= 2; ++round) {
        shmem_ctx_t context = context_of(reversed_team(), 0);
        shmem_ctx_int_atomic_inc(context, &word, number_in(context, next_pe));
        restart_library(level);
        CHECK(shmem_int_test(&word, SHMEM_CMP_GE, round));
        CHECK(shmemx_heap_available() > available);
    }
}

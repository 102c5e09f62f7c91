/* Only compiled, as C99, C11 and C++, with pedantic errors: the headers put up with what programs do around them. */
#if !defined(__cplusplus)
#include <complex.h> /* defines I and complex */
#endif
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>

/* Names that a program may have taken. Using any of them is now an error. */
#if defined(__cplusplus)
#define I @
#endif
#define F @
#define T @
#define X @
#define count @
#define ctx @
#define dest @
#define mem @
#define name @
#define nelems @
#define p @
#define pe @
#define signal @
#define size @
#define source @
#define status @
#define team @
#define type @
#define uint @
#define ulong @
#define value @

#if defined(__cplusplus)
extern "C" {
#endif
#include <pshmem.h>
#include <shmemx.h>
#if defined(__cplusplus)
}
#endif
#include <mpp/pshmem.h>
#include <mpp/shmem.h>
#include <mpp/shmemx.h>

#if SHMEM_MAJOR_VERSION != 1 || SHMEM_MINOR_VERSION != 6 || _SHMEM_MAJOR_VERSION != 1 || !defined(HAVE_SHMEMX_WTIME)
#error "the version is not usable in #if"
#endif

typedef char config_is_one_int[sizeof(shmem_team_config_t) == sizeof(int) ? 1 : -1];
typedef char name_fits[sizeof SHMEM_VENDOR_STRING <= SHMEM_MAX_NAME_LEN ? 1 : -1];

static shmem_ctx_t contexts[] = {SHMEM_CTX_DEFAULT, SHMEM_CTX_INVALID};
static shmem_team_t teams[] = {SHMEM_TEAM_WORLD, SHMEM_TEAM_SHARED, SHMEM_TEAM_INVALID, SHMEMX_TEAM_NODE};
static long sync_words[_SHMEM_BARRIER_SYNC_SIZE] = {_SHMEM_SYNC_VALUE};

int use(long* words, const double* constant, uint64_t* flag) {
    shmemx_ctx_long_ibput(contexts[0], words, sync_words, 1, 1, 1, 1, 0);
    shmemx_ibget64(words, sync_words, 1, 1, 1, 1, 0);
    shmemx_long_sum_exscan(teams[0], words, words, 1);
    shmemx_signal_add(flag, 1, 0);
    shmem_wait_until(words, SHMEM_CMP_EQ, 0);
    shmem_swap(words, shmem_long_atomic_fetch_or(words, 1, 0), 0);
    shmem_sync(0, 0, 1, sync_words);
    pshmem_putmem(words, constant, pshmem_size_g((size_t*)flag, 0), p_my_pe());
#if defined(__cplusplus) || __STDC_VERSION__ >= 201112L
    shmem_p(words, (long)shmem_g(contexts[0], constant, 0), (int)shmem_atomic_fetch(constant, 0));
    shmem_test_any(sync_words, 1, NULL, SHMEM_CMP_NE, 0);
    shmemx_ibput(contexts[0], words, sync_words, 1, 1, 1, 1, 0);
    shmemx_sum_inscan(teams[0], words, words, 1);
    shmemx_signal_set(contexts[0], flag, 1, 0);
    shmem_sync(teams[0]);
#endif
    shmem_global_exit(0); /* no warning of a missing return follows */
}

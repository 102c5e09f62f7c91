/* Every routine of OpenSHMEM. RAILSHMEM_ROUTINES(shmem) declares them, and RAILSHMEM_ROUTINES(pshmem) their twins.
 * Parameter names end in an underscore so that a program's macros, such as size, leave them alone. */
#ifndef RAILSHMEM_ROUTINES_H
#define RAILSHMEM_ROUTINES_H

#include <railshmem/families.h>

#if defined(__cplusplus)
#define RAILSHMEM_LINKAGE extern "C"
#else
#define RAILSHMEM_LINKAGE
#endif

/* Calling through the GOT saves the jump that the PLT would add to each small put. */
#if defined(__has_attribute)
#if __has_attribute(__noplt__)
#define RAILSHMEM_DIRECT_CALL __attribute__((__noplt__))
#endif
#endif
#if !defined(RAILSHMEM_DIRECT_CALL)
#define RAILSHMEM_DIRECT_CALL
#endif

#if defined(__GNUC__)
#define RAILSHMEM_API RAILSHMEM_LINKAGE __attribute__((__visibility__("default"))) RAILSHMEM_DIRECT_CALL
#else
#define RAILSHMEM_API RAILSHMEM_LINKAGE
#endif

#if defined(__GNUC__)
#define RAILSHMEM_NORETURN __attribute__((__noreturn__))
#elif defined(__STDC_VERSION__) && __STDC_VERSION__ >= 201112L
#define RAILSHMEM_NORETURN _Noreturn
#else
#define RAILSHMEM_NORETURN
#endif

/* clang-format off */

#define RAILSHMEM_DECLARE(prefix, head, operation, Result, ...) \
    RAILSHMEM_API Result prefix##head##operation(__VA_ARGS__);
#define RAILSHMEM_DECLARE_WITH_CONTEXT(prefix, head, operation, Result, ...) \
    RAILSHMEM_DECLARE(prefix, head, operation, Result, __VA_ARGS__) \
    RAILSHMEM_DECLARE(prefix##_ctx, head, operation, Result, shmem_ctx_t, __VA_ARGS__)

#define RAILSHMEM_SETUP_ROUTINES(prefix) \
    RAILSHMEM_API void prefix##_init(void); \
    RAILSHMEM_API int prefix##_init_thread(int requested_, int* provided_); \
    RAILSHMEM_API void prefix##_finalize(void); \
    RAILSHMEM_API RAILSHMEM_NORETURN void prefix##_global_exit(int status_); \
    RAILSHMEM_API void prefix##_query_initialized(int* initialized_); \
    RAILSHMEM_API void prefix##_query_thread(int* provided_); \
    RAILSHMEM_API int prefix##_my_pe(void); \
    RAILSHMEM_API int prefix##_n_pes(void); \
    RAILSHMEM_API int prefix##_pe_accessible(int pe_); \
    RAILSHMEM_API int prefix##_addr_accessible(const void* addr_, int pe_); \
    RAILSHMEM_API void* prefix##_ptr(const void* dest_, int pe_); \
    RAILSHMEM_API void prefix##_info_get_version(int* major_, int* minor_); \
    RAILSHMEM_API void prefix##_info_get_name(char* name_); \
    RAILSHMEM_API void prefix##_pcontrol(int level_, ...);

#define RAILSHMEM_HEAP_ROUTINES(prefix) \
    RAILSHMEM_API void* prefix##_malloc(size_t size_); \
    RAILSHMEM_API void* prefix##_malloc_with_hints(size_t size_, long hints_); \
    RAILSHMEM_API void* prefix##_calloc(size_t count_, size_t size_); \
    RAILSHMEM_API void* prefix##_align(size_t alignment_, size_t size_); \
    RAILSHMEM_API void* prefix##_realloc(void* ptr_, size_t size_); \
    RAILSHMEM_API void prefix##_free(void* ptr_);

#define RAILSHMEM_TEAM_ROUTINES(prefix) \
    RAILSHMEM_API int prefix##_team_my_pe(shmem_team_t team_); \
    RAILSHMEM_API int prefix##_team_n_pes(shmem_team_t team_); \
    RAILSHMEM_API int prefix##_team_get_config(shmem_team_t team_, long config_mask_, shmem_team_config_t* config_); \
    RAILSHMEM_API int prefix##_team_translate_pe(shmem_team_t src_team_, int src_pe_, shmem_team_t dest_team_); \
    RAILSHMEM_API void* prefix##_team_ptr(shmem_team_t team_, const void* dest_, int pe_); \
    RAILSHMEM_API int prefix##_team_split_strided(shmem_team_t parent_team_, int start_, int stride_, int size_, \
        const shmem_team_config_t* config_, long config_mask_, shmem_team_t* new_team_); \
    RAILSHMEM_API int prefix##_team_split_2d(shmem_team_t parent_team_, int xrange_, \
        const shmem_team_config_t* xaxis_config_, long xaxis_mask_, shmem_team_t* xaxis_team_, \
        const shmem_team_config_t* yaxis_config_, long yaxis_mask_, shmem_team_t* yaxis_team_); \
    RAILSHMEM_API void prefix##_team_destroy(shmem_team_t team_);

#define RAILSHMEM_CONTEXT_ROUTINES(prefix) \
    RAILSHMEM_API int prefix##_ctx_create(long options_, shmem_ctx_t* ctx_); \
    RAILSHMEM_API int prefix##_team_create_ctx(shmem_team_t team_, long options_, shmem_ctx_t* ctx_); \
    RAILSHMEM_API void prefix##_ctx_destroy(shmem_ctx_t ctx_); \
    RAILSHMEM_API int prefix##_ctx_get_team(shmem_ctx_t ctx_, shmem_team_t* team_); \
    RAILSHMEM_API void prefix##_ctx_session_start(shmem_ctx_t ctx_, long options_, \
        const shmem_ctx_session_config_t* config_, long config_mask_); \
    RAILSHMEM_API void prefix##_ctx_session_stop(shmem_ctx_t ctx_);

#define RAILSHMEM_SIGNAL_ROUTINES(prefix) \
    RAILSHMEM_DECLARE_WITH_CONTEXT(prefix, , _signal_set, void, uint64_t* sig_addr_, uint64_t signal_, int pe_) \
    RAILSHMEM_DECLARE_WITH_CONTEXT(prefix, , _signal_add, void, uint64_t* sig_addr_, uint64_t signal_, int pe_) \
    RAILSHMEM_API uint64_t prefix##_signal_fetch(const uint64_t* sig_addr_); \
    RAILSHMEM_API uint64_t prefix##_signal_wait_until(uint64_t* sig_addr_, int cmp_, uint64_t cmp_value_);

#define RAILSHMEM_ORDERING_ROUTINES(prefix) \
    RAILSHMEM_API void prefix##_fence(void); \
    RAILSHMEM_API void prefix##_ctx_fence(shmem_ctx_t ctx_); \
    RAILSHMEM_API void prefix##_quiet(void); \
    RAILSHMEM_API void prefix##_ctx_quiet(shmem_ctx_t ctx_); \
    RAILSHMEM_DECLARE_WITH_CONTEXT(prefix, , _pe_quiet, void, const int* target_pes_, size_t npes_) \
    RAILSHMEM_API void prefix##_barrier_all(void); \
    RAILSHMEM_API void prefix##_sync_all(void); \
    RAILSHMEM_API int prefix##_team_sync(shmem_team_t team_); \
    RAILSHMEM_API void prefix##_set_lock(long* lock_); \
    RAILSHMEM_API int prefix##_test_lock(long* lock_); \
    RAILSHMEM_API void prefix##_clear_lock(long* lock_);

#define RAILSHMEM_UNTYPED_TRANSFERS(prefix) \
    RAILSHMEM_CONTIGUOUS(RAILSHMEM_DECLARE_WITH_CONTEXT, prefix, , mem, void) \
    RAILSHMEM_DATA_MOVEMENT(RAILSHMEM_DECLARE, prefix, , mem, void) \
    RAILSHMEM_RMA_SIZES(RAILSHMEM_SIZED, RAILSHMEM_CONTIGUOUS, RAILSHMEM_DECLARE_WITH_CONTEXT, prefix) \
    RAILSHMEM_RMA_SIZES(RAILSHMEM_SIZED, RAILSHMEM_STRIDED, RAILSHMEM_DECLARE_WITH_CONTEXT, prefix) \
    RAILSHMEM_RMA_SIZES(RAILSHMEM_SIZED, RAILSHMEM_BLOCK_STRIDED, RAILSHMEM_DECLARE_WITH_CONTEXT, prefix)

#define RAILSHMEM_DEPRECATED_ROUTINES(prefix) \
    RAILSHMEM_API long prefix##_swap(long* dest_, long value_, int pe_); \
    RAILSHMEM_API void prefix##_wait(long* ivar_, long cmp_value_); \
    RAILSHMEM_API void prefix##_wait_until(long* ivar_, int cmp_, long cmp_value_); \
    RAILSHMEM_API void prefix##_barrier(int PE_start_, int logPE_stride_, int PE_size_, long* pSync_); \
    RAILSHMEM_API void prefix##_sync(int PE_start_, int logPE_stride_, int PE_size_, long* pSync_); \
    RAILSHMEM_ACTIVE_SET_SIZES(RAILSHMEM_SIZED, RAILSHMEM_ACTIVE_SET_DATA_MOVEMENT, RAILSHMEM_DECLARE, prefix) \
    RAILSHMEM_ACTIVE_SET_INTEGER_TYPES(RAILSHMEM_TYPED, RAILSHMEM_OLD_WAIT, RAILSHMEM_DECLARE, prefix) \
    RAILSHMEM_ACTIVE_SET_INTEGER_TYPES(RAILSHMEM_TYPED, RAILSHMEM_TO_ALL_BITWISE, RAILSHMEM_DECLARE, prefix) \
    RAILSHMEM_ACTIVE_SET_ORDERED_TYPES(RAILSHMEM_TYPED, RAILSHMEM_TO_ALL_ORDERED, RAILSHMEM_DECLARE, prefix) \
    RAILSHMEM_ACTIVE_SET_ARITHMETIC_TYPES(RAILSHMEM_TYPED, RAILSHMEM_TO_ALL_ARITHMETIC, RAILSHMEM_DECLARE, prefix)

#define RAILSHMEM_ROUTINES(prefix) \
    RAILSHMEM_SETUP_ROUTINES(prefix) \
    RAILSHMEM_HEAP_ROUTINES(prefix) \
    RAILSHMEM_TEAM_ROUTINES(prefix) \
    RAILSHMEM_CONTEXT_ROUTINES(prefix) \
    RAILSHMEM_SIGNAL_ROUTINES(prefix) \
    RAILSHMEM_ORDERING_ROUTINES(prefix) \
    RAILSHMEM_UNTYPED_TRANSFERS(prefix) \
    RAILSHMEM_GENERIC_FAMILIES(RAILSHMEM, RAILSHMEM_DECLARE, RAILSHMEM_DECLARE_WITH_CONTEXT, prefix) \
    RAILSHMEM_DEPRECATED_ROUTINES(prefix)

/* Deprecated, and older than the shmem_ prefix. p is empty, or p for the twins. */
#define RAILSHMEM_UNPREFIXED_ROUTINES(p) \
    RAILSHMEM_API void p##start_pes(int npes_); \
    RAILSHMEM_API int p##_my_pe(void); \
    RAILSHMEM_API int p##_num_pes(void); \
    RAILSHMEM_API void* p##shmalloc(size_t size_); \
    RAILSHMEM_API void* p##shmemalign(size_t alignment_, size_t size_); \
    RAILSHMEM_API void* p##shrealloc(void* ptr_, size_t size_); \
    RAILSHMEM_API void p##shfree(void* ptr_);

/* clang-format on */

#endif

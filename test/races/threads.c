/* Races between the threads of PE 0. */
#include <pthread.h>
#include <semaphore.h>
#include <stdlib.h>

#include "cases.h"

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t condition = PTHREAD_COND_INITIALIZER;
static pthread_barrier_t barrier;
static sem_t semaphore;

static pthread_t start(void* (*function)(void*), void* argument) {
    pthread_t thread;
    if (pthread_create(&thread, NULL, function, argument) != 0) abort();
    return thread;
}

static void* get_x(void* argument) {
    shmem_long_get(&m->x, &m->y, 1, 1); /* not_joined */
    return argument;
}

CASE(not_joined) {
    if (me != 0) return;
    m->x = 1;
    const pthread_t thread = start(get_x, NULL);
    if (mended) pthread_join(thread, NULL);
    use(m->x); /* not_joined */
    if (!mended) pthread_join(thread, NULL);
}

static void* put_under_mutex(void* argument) {
    pthread_mutex_lock(&mutex);
    shmem_long_p(&m->x, 1, 1); /* without_mutex */
    shmem_fence();
    pthread_mutex_unlock(&mutex);
    return argument;
}

CASE(without_mutex) {
    if (me != 0) return;
    const pthread_t thread = start(put_under_mutex, NULL);
    if (mended) pthread_mutex_lock(&mutex);
    shmem_long_p(&m->x, 2, 1); /* without_mutex */
    shmem_fence();
    if (mended) pthread_mutex_unlock(&mutex);
    pthread_join(thread, NULL);
}

static void* put_and_tell(void* argument) {
    shmem_long_p(&m->x, 1, 1); /* quiet_too_early */
    pthread_mutex_lock(&mutex);
    m->flag = 1;
    pthread_cond_signal(&condition);
    pthread_mutex_unlock(&mutex);
    return argument;
}

/* A quiet completes what other threads did before it. */
CASE(quiet_too_early) {
    if (me != 0) return;
    const pthread_t thread = start(put_and_tell, NULL);
    shmem_quiet();
    pthread_mutex_lock(&mutex);
    while (m->flag == 0) pthread_cond_wait(&condition, &mutex);
    pthread_mutex_unlock(&mutex);
    if (mended) shmem_quiet();
    shmem_long_g(&m->x, 1); /* quiet_too_early */
    pthread_join(thread, NULL);
}

static void* store_between_barriers(void* argument) {
    pthread_barrier_wait(&barrier);
    m->x = 1; /* same_round */
    pthread_barrier_wait(&barrier);
    return argument;
}

CASE(same_round) {
    if (me != 0) return;
    pthread_barrier_init(&barrier, NULL, 2);
    const pthread_t thread = start(store_between_barriers, NULL);
    pthread_barrier_wait(&barrier);
    if (mended) pthread_barrier_wait(&barrier);
    shmem_long_put(&m->y, &m->x, 1, 1); /* same_round */
    if (!mended) pthread_barrier_wait(&barrier);
    pthread_join(thread, NULL);
    pthread_barrier_destroy(&barrier);
}

static void* get_on_own_context(void* argument) {
    shmem_ctx_t context;
    shmem_ctx_create(SHMEM_CTX_PRIVATE, &context);
    shmem_ctx_long_get_nbi(context, &m->x, &m->y, 1, 1); /* posted_early */
    if (mended) shmem_ctx_quiet(context);
    sem_post(&semaphore);
    shmem_ctx_destroy(context);
    return argument;
}

CASE(posted_early) {
    if (me != 0) return;
    sem_init(&semaphore, 0, 0);
    const pthread_t thread = start(get_on_own_context, NULL);
    sem_wait(&semaphore);
    use(m->x); /* posted_early */
    pthread_join(thread, NULL);
}

static void* get_and_raise(void* flag) {
    if (!mended) __atomic_store_n((int*)flag, 1, __ATOMIC_RELEASE);
    shmem_long_get(&m->x, &m->y, 1, 1); /* raised_early */
    if (mended) __atomic_store_n((int*)flag, 1, __ATOMIC_RELEASE);
    return NULL;
}

CASE(raised_early) {
    int flag = 0;
    if (me != 0) return;
    const pthread_t thread = start(get_and_raise, &flag);
    while (__atomic_load_n(&flag, __ATOMIC_ACQUIRE) == 0) continue;
    use(m->x); /* raised_early */
    pthread_join(thread, NULL);
}

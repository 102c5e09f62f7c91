// Threads update a histogram that is spread over the PEs. With a context each, none waits for another's traffic.
#include <pthread.h>
#include <shmem.h>
#include <stdio.h>

enum { threads = 4, bins = 64, rounds = 100 };

static long histogram[bins];

static void* count(void* unused) {
    shmem_ctx_t context;
    // If there are no contexts left, the default one does the same job.
    const int created = shmem_ctx_create(SHMEM_CTX_PRIVATE, &context) == 0;
    if (!created) context = SHMEM_CTX_DEFAULT;

    for (int pe = 0; pe < shmem_n_pes(); ++pe)
        for (int i = 0; i < rounds * bins; ++i) shmem_atomic_inc(context, &histogram[i % bins], pe);

    shmem_ctx_quiet(context);  // A barrier completes only the default context.
    if (created) shmem_ctx_destroy(context);
    return unused;
}

int main(void) {
    int provided;
    if (shmem_init_thread(SHMEM_THREAD_MULTIPLE, &provided) != 0 || provided != SHMEM_THREAD_MULTIPLE) return 1;

    pthread_t workers[threads];
    for (int i = 0; i < threads; ++i)
        if (pthread_create(&workers[i], NULL, count, NULL) != 0) shmem_global_exit(1);
    for (int i = 0; i < threads; ++i) pthread_join(workers[i], NULL);
    shmem_barrier_all();

    const long expected = (long)shmem_n_pes() * threads * rounds;
    int right = 0;
    for (int bin = 0; bin < bins; ++bin) right += histogram[bin] == expected;
    printf("PE %d has %ld in %d of its %d bins\n", shmem_my_pe(), expected, right, bins);

    shmem_finalize();
    return right != bins;
}

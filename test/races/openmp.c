/* Races between OpenMP's threads on PE 0. */
#include <omp.h>

#include "cases.h"

CASE(omp_no_barrier) {
    if (me != 0) return;
    m->x = 1;
#pragma omp parallel num_threads(2)
    {
#pragma omp barrier
        if (omp_get_thread_num() == 0) shmem_long_get(&m->x, &m->y, 1, 1); /* omp_no_barrier */
        if (mended) {
#pragma omp barrier
        }
        if (omp_get_thread_num() == 1) use(m->x); /* omp_no_barrier */
#pragma omp barrier
    }
    m->x = 2;
}

static void put_in_turn(void) {
    shmem_long_p(&m->x, 1, 1); /* omp_not_critical */
    shmem_quiet();
}

CASE(omp_not_critical) {
    if (me != 0) return;
#pragma omp parallel num_threads(2)
    if (mended || omp_get_thread_num() == 0) {
#pragma omp critical
        put_in_turn();
    } else {
        shmem_long_g(&m->x, 1); /* omp_not_critical */
    }
}

CASE(omp_next_element) {
    if (me != 0) return;
#pragma omp parallel for num_threads(2) schedule(static)
    for (int n = 0; n < 2; ++n) {
        m->array[n] = n;                                               /* omp_next_element */
        shmem_long_put(&m->other[n], &m->array[mended ? n : 1], 1, 1); /* omp_next_element */
    }
}

/* The remaining constructs have no racy form. */
CASE(omp_constructs) {
    omp_lock_t lock;
    omp_init_lock(&lock);
    static long sum, most[2];
#pragma omp parallel num_threads(3)
    {
        long copied = 0;
#pragma omp for schedule(dynamic)
        for (int n = 0; n < 32; ++n) m->array[n] = n;
#pragma omp for reduction(+ : sum) reduction(max : most[ : 2])
        for (int n = 0; n < 32; ++n) sum += m->array[31 - n];
#pragma omp single copyprivate(copied)
        copied = m->x = 1;
        use(m->x + copied);
#pragma omp for ordered schedule(static, 1)
        for (int n = 0; n < 6; ++n) {
#pragma omp ordered
            ++m->y;
        }
#pragma omp sections
        {
            ++m->x;
#pragma omp section
            ++m->y;
        }
        omp_set_lock(&lock);
        m->flags[0] += m->x + m->y;
        omp_unset_lock(&lock);
#pragma omp critical(named)
        ++m->flags[1];
#pragma omp atomic
        ++m->flag;
    }
#pragma omp parallel for num_threads(2) schedule(guided)
    for (int n = 0; n < 32; ++n) m->array[n] += m->flag + sum + most[0];
    omp_destroy_lock(&lock);
}

/* It comes last, since the threads count as one from here on. */
CASE(omp_tasks) {
#pragma omp parallel num_threads(3)
#pragma omp single
    for (int n = 0; n < 32; ++n) {
        m->array[n] = n;
#pragma omp task depend(inout : m->x)
        m->x += m->array[n];
    }
    use(m->x);
}

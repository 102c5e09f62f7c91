/* Races with the program's own loads and stores. */
#include <stdlib.h>
#include <string.h>

#include "cases.h"

CASE(source_of_put) {
    long value = 1;
    if (me != 0) return;
    shmem_long_put_nbi(&m->x, &value, 1, 1); /* source_of_put */
    mended ? shmem_quiet() : shmem_fence();
    value = 2; /* source_of_put */
    shmem_quiet();
}

CASE(symmetric_source) {
    if (me != 0) return;
    shmem_long_put_signal_nbi(&m->x, &m->y, 1, &m->signal, 1, SHMEM_SIGNAL_SET, 1); /* symmetric_source */
    use(m->y);
    if (mended) shmem_quiet();
    m->y = 2; /* symmetric_source */
}

CASE(result_of_get) {
    if (me != 0) return;
    long* values = calloc(2, sizeof *values);
    shmem_long_get_nbi(&values[1], &m->x, 1, 1); /* result_of_get */
    use(values[!mended]);                        /* result_of_get */
    shmem_quiet();
    use(values[1]);
    free(values);
}

CASE(result_of_fetch) {
    if (me != 0) return;
    shmem_long_atomic_fetch_inc_nbi(&m->y, &m->x, 1); /* result_of_fetch */
    if (mended) shmem_quiet();
    use(m->y); /* result_of_fetch */
}

CASE(buffer_of_request) {
    shmemx_req_h request;
    shmemx_long_sum_reduce_nb(SHMEM_TEAM_WORLD, &m->y, &m->x, 1, &request); /* buffer_of_request */
    mended ? (void)shmemx_req_wait(&request) : shmem_quiet();
    m->x = 1; /* buffer_of_request */
    shmemx_req_wait(&request);
}

CASE(put_and_load) {
    if (me == 0) shmem_long_p(&m->array[1], 1, 1); /* put_and_load */
    mended ? shmem_barrier_all() : shmem_sync_all();
    if (me == 1) use(m->array[1]); /* put_and_load */
}

CASE(get_and_store) {
    if (me == 1) m->x = 1; /* get_and_store */
    if (mended) shmem_sync_all();
    if (me == 0) shmem_long_g(&m->x, 1); /* get_and_store */
}

CASE(next_byte) {
    char* bytes = (char*)m->array;
    if (me == 0) shmem_putmem(bytes + 1, m->other, 70, 1); /* next_byte */
    if (me == 1) bytes[mended ? 71 : 70] = 1;              /* next_byte */
}

CASE(atomic_and_load) {
    if (me != 2) shmem_long_atomic_inc(&m->x, 2); /* atomic_and_load */
    if (me == 2 && mended) shmem_long_wait_until(&m->x, SHMEM_CMP_EQ, 2);
    if (me == 2) use(m->x); /* atomic_and_load */
}

CASE(compilers_atomic) {
    if (me == 0) shmem_long_atomic_inc(&m->x, 1); /* compilers_atomic */
    if (mended) shmem_barrier_all();
    if (me == 1) __atomic_fetch_add(&m->x, 1, __ATOMIC_RELAXED); /* compilers_atomic */
}

CASE(copied) {
    long copy[32];
    if (me == 0) shmem_long_p(&m->array[31], 1, 1);                         /* copied */
    if (me == 1) memcpy(copy, m->array, (mended ? 31 : 32) * sizeof(long)); /* copied */
    if (me == 1) use(copy[0]);
}

CASE(cleared) {
    if (me == 1) memset(m->array, 0, sizeof m->array); /* cleared */
    if (mended) shmem_sync_all();
    if (me == 0) shmem_long_p(&m->array[9], 1, 1); /* cleared */
}

CASE(through_pointer) {
    if (me == 0) *(long*)shmem_ptr(&m->x, 1) = 1; /* through_pointer */
    if (mended) shmem_barrier_all();
    if (me == 1) use(m->x); /* through_pointer */
}

CASE(flag_without_fence) {
    if (me == 0) {
        shmem_long_put(m->array, m->other, 32, 1); /* flag_without_fence */
        if (mended) shmem_fence();
        shmem_long_p(&m->flag, 1, 1);
    } else if (me == 1) {
        shmem_long_wait_until(&m->flag, SHMEM_CMP_NE, 0);
        m->flag = 0;
        use(m->array[7]); /* flag_without_fence */
    }
}

CASE(polled_flag) {
    if (me == 0) {
        shmem_long_p(&m->x, 1, 1); /* polled_flag */
        if (mended) shmem_fence();
        shmem_long_p((long*)&m->polled, 1, 1);
    } else if (me == 1) {
        while (m->polled == 0) continue;
        m->polled = 0;
        use(m->x); /* polled_flag */
    }
}

CASE(last_element) {
    static const long ones[2] = {1, 1};
    if (me == 0) {
        shmem_long_put(m->flags, ones, 2, 1); /* last_element */
    } else if (me == 1) {
        while (!shmem_long_test_all(&m->flags[!mended], mended ? 2 : 1, NULL, SHMEM_CMP_EQ, 1)) continue;
        use(m->flags[0]); /* last_element */
    }
}

CASE(any_flag) {
    if (me != 2) {
        shmem_long_p(&m->array[me], 1, 2); /* any_flag */
        shmem_fence();
        shmem_long_atomic_set(&m->flags[me], 1, 2);
    } else {
        const size_t index = shmem_long_wait_until_any(m->flags, 2, NULL, SHMEM_CMP_EQ, 1);
        use(m->array[mended ? index : 1 - index]); /* any_flag */
    }
}

CASE(not_the_signals_data) {
    if (me == 0) {
        shmem_long_p(&m->x, 1, 1); /* not_the_signals_data */
        shmem_long_put_signal(&m->y, m->other, 1, &m->signal, 1, SHMEM_SIGNAL_SET, 1);
    } else if (me == 1) {
        while (shmem_signal_fetch(&m->signal) == 0) continue;
        use(*(mended ? &m->y : &m->x)); /* not_the_signals_data */
    }
}

CASE(swapped_signals) {
    const int update = mended ? SHMEM_SIGNAL_ADD : SHMEM_SIGNAL_SET;
    if (me == 0) {
        shmem_long_put_signal(&m->x, m->other, 1, &m->signal, 1, update, 1); /* swapped_signals */
        shmem_long_put_signal(&m->y, m->other, 1, &m->signal, 2, update, 1);
    } else if (me == 1) {
        shmem_signal_wait_until(&m->signal, SHMEM_CMP_EQ, mended ? 3 : 2);
        use(m->x); /* swapped_signals */
    }
}

/* A buffer that is used again needs an answer first. */
CASE(overwritten_early) {
    if (me == 0) {
        shmem_long_put_signal(&m->x, m->other, 1, &m->signal, 1, SHMEM_SIGNAL_ADD, 1);
        mended ? (void)shmem_signal_wait_until(&m->signal, SHMEM_CMP_GE, 1) : shmem_quiet();
        shmem_long_p(&m->x, 2, 1); /* overwritten_early */
    } else if (me == 1) {
        shmem_signal_wait_until(&m->signal, SHMEM_CMP_GE, 1);
        use(m->x); /* overwritten_early */
        shmem_signal_add(&m->signal, 1, 0);
    }
}

static void read_x(const void* item, size_t size, int source, void* argument) {
    (void)item, (void)size, (void)source, (void)argument;
    m->y = m->x; /* item_passes_put */
}

CASE(item_passes_put) {
    shmemx_mailbox_t mailbox;
    shmemx_mailbox_create(SHMEM_TEAM_WORLD, read_x, NULL, &mailbox);
    if (me == 0) {
        shmem_long_p(&m->x, 1, 1); /* item_passes_put */
        if (mended) shmem_quiet();
        shmemx_mailbox_send(mailbox, &me, sizeof me, 1);
    }
    shmemx_mailbox_destroy(mailbox);
}

static void set_x(const void* item, size_t size, int source, void* argument) {
    (void)item, (void)size, (void)source, (void)argument;
    m->x = 1; /* not_drained */
}

CASE(not_drained) {
    shmemx_mailbox_t mailbox;
    shmemx_mailbox_create(SHMEM_TEAM_WORLD, set_x, NULL, &mailbox);
    if (me == 0) shmemx_mailbox_send(mailbox, &me, sizeof me, 1);
    if (mended) shmemx_mailbox_drain(mailbox);
    if (me == 2) shmem_long_g(&m->x, 1); /* not_drained */
    shmemx_mailbox_destroy(mailbox);
}

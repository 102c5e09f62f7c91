/* Races between two calls of the library, which need no rebuild. */
#include "cases.h"

CASE(two_puts) {
    if (me == 0) shmem_long_p(&m->x, 1, 2); /* two_puts */
    if (mended) shmem_barrier_all();
    if (me == 1) shmem_long_p(&m->x, 2, 2); /* two_puts */
}

CASE(own_puts) {
    if (me != 0) return;
    shmem_long_p(&m->x, 1, 1); /* own_puts */
    if (mended) shmem_fence();
    shmem_long_p(&m->x, 2, 1); /* own_puts */
}

CASE(fenced_get) {
    if (me != 0) return;
    shmem_long_p(&m->x, 1, 1); /* fenced_get */
    mended ? shmem_quiet() : shmem_fence();
    shmem_long_g(&m->x, 1); /* fenced_get */
}

CASE(get_then_put) {
    long value = 0;
    if (me != 0) return;
    shmem_long_get_nbi(&value, &m->x, 1, 1); /* get_then_put */
    mended ? shmem_quiet() : shmem_fence();
    shmem_long_p(&m->x, 1, 1); /* get_then_put */
    shmem_quiet();
}

CASE(relayed_buffer) {
    long value = 0;
    if (me != 0) return;
    shmem_long_get_nbi(&value, &m->x, 1, 1); /* relayed_buffer */
    if (mended) shmem_quiet();
    shmem_long_put(&m->x, &value, 1, 2); /* relayed_buffer */
    shmem_quiet();
}

CASE(sync_only) {
    if (me == 0) shmem_long_p(&m->x, 1, 2); /* sync_only */
    if (mended) shmem_quiet();
    shmem_sync_all();
    if (me == 1) shmem_long_g(&m->x, 2); /* sync_only */
}

CASE(other_context) {
    shmem_ctx_t context;
    shmem_ctx_create(0, &context);
    if (me == 0) shmem_ctx_long_p(context, &m->x, 1, 2); /* other_context */
    if (mended) shmem_ctx_quiet(context);
    shmem_barrier_all();
    if (me == 1) shmem_long_g(&m->x, 2); /* other_context */
    shmem_sync_all();
    shmem_ctx_destroy(context);
}

CASE(fence_of_other_context) {
    shmem_ctx_t context;
    shmem_ctx_create(SHMEM_CTX_PRIVATE, &context);
    if (me == 0) {
        shmem_ctx_long_p(context, &m->x, 1, 1); /* fence_of_other_context */
        shmem_ctx_fence(mended ? context : SHMEM_CTX_DEFAULT);
        shmem_ctx_long_p(context, &m->x, 2, 1); /* fence_of_other_context */
    }
    shmem_ctx_destroy(context);
}

CASE(quiet_of_other_pe) {
    const int target = mended ? 1 : 2;
    if (me != 0) return;
    shmem_long_p(&m->x, 1, 1); /* quiet_of_other_pe */
    shmem_pe_quiet(&target, 1);
    shmem_long_g(&m->x, 1); /* quiet_of_other_pe */
}

CASE(fence_of_other_target) {
    if (me == 0) {
        shmem_long_p(&m->x, 1, 2); /* fence_of_other_target */
        mended ? shmem_quiet() : shmem_fence();
        shmem_long_atomic_set(&m->flag, 1, 1);
    } else if (me == 1) {
        shmem_long_wait_until(&m->flag, SHMEM_CMP_EQ, 1);
        shmem_long_g(&m->x, 2); /* fence_of_other_target */
    }
}

CASE(other_team) {
    shmem_team_t team;
    shmem_team_split_strided(SHMEM_TEAM_WORLD, 0, mended ? 2 : 1, 2, NULL, 0, &team);
    if (me == 0) shmem_long_p(&m->x, 1, 1); /* other_team */
    shmem_quiet();
    if (team != SHMEM_TEAM_INVALID) shmem_team_sync(team);
    if (me == 2) shmem_long_g(&m->x, 1); /* other_team */
    shmem_team_destroy(team);
}

CASE(context_of_team) {
    shmem_team_t team;
    shmem_ctx_t context;
    shmem_team_split_strided(SHMEM_TEAM_WORLD, 2, -1, 3, NULL, 0, &team);
    shmem_team_create_ctx(team, 0, &context);
    if (me == 0) shmem_ctx_long_p(context, &m->x, 1, mended ? 2 : 0); /* context_of_team */
    if (me == 1) shmem_long_p(&m->x, 1, 2);                           /* context_of_team */
    shmem_team_destroy(team);
}

CASE(active_set) {
    if (me == 0) shmem_long_p(&m->x, 1, 1); /* active_set */
    if (me != 1) mended ? shmem_barrier(0, 1, 2, m->sync) : (shmem_sync)(0, 1, 2, m->sync);
    if (me == 2) shmem_long_g(&m->x, 1); /* active_set */
}

CASE(other_type) {
    if (me == 0) shmem_long_atomic_add(&m->x, 1, 2); /* other_type */
    if (me == 1 && mended) shmem_int64_atomic_fetch_inc(&m->x, 2);
    if (me == 1 && !mended) shmem_double_atomic_set((double*)&m->x, 1, 2); /* other_type */
}

CASE(other_size) {
    if (me == 0) shmem_long_atomic_add(&m->x, 1, 2);                             /* other_size */
    if (me == 1) shmem_int_atomic_add((int*)(mended ? &m->y : &m->x) + 1, 1, 2); /* other_size */
}

CASE(atomic_beside_put) {
    if (me == 0) shmem_long_atomic_fetch(&m->x, 2); /* atomic_beside_put */
    if (me == 1 && mended) shmem_long_atomic_set(&m->x, 1, 2);
    if (me == 1 && !mended) shmem_long_p(&m->x, 1, 2); /* atomic_beside_put */
}

CASE(strides) {
    if (me == 0) shmem_long_iput(m->array, m->other, 2, 1, 16, 2);                  /* strides */
    if (me == 1) shmem_long_iget(m->other, m->array + 1, 1, mended ? 2 : 3, 10, 2); /* strides */
}

CASE(blocks) {
    if (me == 0) shmem_long_ibput(m->array, m->other, 8, 3, 3, 4, 2);                  /* blocks */
    if (me == 1) shmem_long_ibput(m->array + 3, m->other, 8, 6, mended ? 5 : 6, 3, 2); /* blocks */
}

CASE(one_unlocked) {
    if (me == 0) {
        shmem_set_lock(&m->lock);
        shmem_long_p(&m->x, 1, 2); /* one_unlocked */
        shmem_clear_lock(&m->lock);
    } else if (me == 1) {
        while (mended && shmem_test_lock(&m->lock) != 0) continue;
        shmem_long_g(&m->x, 2); /* one_unlocked */
        if (mended) shmem_clear_lock(&m->lock);
    }
}

CASE(put_into_source) {
    if (me == 0) shmem_long_p(&m->x, 1, 1); /* put_into_source */
    mended ? shmem_barrier_all() : shmem_quiet();
    shmem_long_sum_reduce(SHMEM_TEAM_WORLD, &m->y, &m->x, 1); /* put_into_source */
}

CASE(others_result) {
    shmem_long_collect(SHMEM_TEAM_WORLD, m->array, m->other, (size_t)me + 1); /* others_result */
    if (me == 0) shmem_long_g(&m->array[mended ? 6 : 5], 1);                  /* others_result */
}

/* The root learns nothing of the others. */
CASE(broadcast) {
    if (me == 0) shmem_long_p(&m->flag, 1, 2); /* broadcast */
    shmem_quiet();
    shmem_long_broadcast(SHMEM_TEAM_WORLD, &m->y, &m->x, 1, mended ? 0 : 1);
    if (me == 1) shmem_long_g(&m->flag, 2); /* broadcast */
}

CASE(reduction_completes_nothing) {
    if (me == 0) shmem_long_p(&m->flag, 1, 2); /* reduction_completes_nothing */
    if (mended) shmem_quiet();
    shmem_long_max_reduce(SHMEM_TEAM_WORLD, &m->x, &m->x, 1);
    if (me == 1) shmem_long_g(&m->flag, 2); /* reduction_completes_nothing */
}

CASE(request_not_waited_for) {
    shmemx_req_h request;
    if (me == 0) shmem_long_p(&m->x, 1, 2); /* request_not_waited_for */
    shmem_quiet();
    shmemx_team_sync_nb(SHMEM_TEAM_WORLD, &request);
    while (mended && shmemx_req_test(&request) != 0) continue;
    if (me == 1) shmem_long_g(&m->x, 2); /* request_not_waited_for */
    shmemx_req_wait(&request);
}

CASE(observed_by_atomic) {
    if (me == 0) {
        shmem_long_p(&m->x, 1, 2); /* observed_by_atomic */
        if (mended) shmem_fence();
        shmem_long_atomic_inc(&m->flag, 2);
    } else if (me == 1) {
        while (shmem_long_atomic_fetch(&m->flag, 2) == 0) continue;
        shmem_long_g(&m->x, 2); /* observed_by_atomic */
    }
}

CASE(passed_signal) {
    if (me == 0) {
        shmem_long_put_signal(m->array, m->other, 32, &m->signal, 1, SHMEM_SIGNAL_SET, 1); /* passed_signal */
        if (mended) shmem_fence();
        shmem_long_put_signal(&m->y, m->other, 1, &m->signal, 2, SHMEM_SIGNAL_SET, 1);
    } else if (me == 1) {
        shmem_signal_wait_until(&m->signal, SHMEM_CMP_EQ, 2);
        shmem_long_g(m->array, 1); /* passed_signal */
    }
}

/* The last three have no racy form. With no rebuild, their flags are out of sight. */
CASE(polled_relay) {
    for (long round = 1; round <= 3; ++round) {
        while (me > 0 && m->polled != round) continue;
        shmem_long_put(m->array, me == 0 ? m->other : m->array, 32, (me + 1) % 3);
        shmem_fence();
        shmem_long_p((long*)&m->polled, round, (me + 1) % 3);
        while (me == 0 && m->polled != round) continue;
    }
}

CASE(polled_answers) {
    for (long round = 1; round <= 3 && me < 2; ++round) {
        while (me == 1 && m->polled != round) continue;
        shmem_long_p((long*)&m->polled, round, 1 - me);
        while (me == 0 && m->polled != round) continue;
    }
}

CASE(flag_through_pointer) {
    if (me == 0) {
        volatile long* flag = shmem_ptr(&m->flag, 1);
        shmem_long_put(m->array, m->other, 32, 1);
        shmem_fence();
        *flag = 1;
    } else if (me == 1) {
        shmem_long_wait_until(&m->flag, SHMEM_CMP_EQ, 1);
        shmem_long_put(m->array, m->array, 32, 2);
    }
}

/* A put sends and returns. It does not stay to poll for an answer. */
#define _GNU_SOURCE
#include <poll.h>
#include <sys/epoll.h>

#include "faults.h"

/* A provider on sockets makes one of these two calls in each poll of a rail. They stand in for the C library's. */
static _Thread_local long polls;

int epoll_wait(int set, struct epoll_event* events, int most, int timeout) {
    polls++;
    return epoll_pwait(set, events, most, timeout, NULL);
}

int poll(struct pollfd* descriptors, nfds_t count, int timeout) {
    const struct timespec time = {timeout / 1000, timeout % 1000 * 1000000L};
    polls++;
    return ppoll(descriptors, count, timeout < 0 ? NULL : &time, NULL);
}

/* Two PEs pass a ball, and spin on plain memory for it. Now and then PE 1 holds it for a while. */
CASE(lone_put) {
    static long ball;
    meet_everyone();
    REQUIRE(polls > 0, "this provider's polls cannot be counted");
    long most = 0;
    for (long round = 1; round <= 1000; round++) {
        while (__atomic_load_n(&ball, __ATOMIC_ACQUIRE) != round - (me == 0)) continue;
        if (me == 1 && round % 50 == 0) nap(0.001);
        const long before = polls;
        shmem_long_p(&ball, round, 1 - me);
        if (polls - before > most) most = polls - before;
    }
    REQUIRE(most <= 16, "one put polled %ld times", most);
}

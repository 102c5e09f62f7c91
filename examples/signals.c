// PE 0 produces messages and the last PE consumes them, through a ring of buffers and with no barrier.
#include <shmem.h>
#include <stdio.h>

enum { messages = 100, slots = 4, length = 4096 };

static uint64_t ring[slots][length];
static uint64_t filled[slots];  // on the consumer: the number of the message in each slot
static uint64_t consumed;       // on the producer: how many messages the consumer is done with

static void produce(uint64_t number, int consumer) {
    uint64_t message[length];
    for (int i = 0; i < length; ++i) message[i] = number * length + i;
    if (number > slots) shmem_signal_wait_until(&consumed, SHMEM_CMP_GE, number - slots);
    // The signal changes only when all of the data is there, however many NICs carried it.
    shmem_put_signal(ring[number % slots], message, length, &filled[number % slots], number, SHMEM_SIGNAL_SET,
                     consumer);
}

static int consume(uint64_t number) {
    shmem_signal_wait_until(&filled[number % slots], SHMEM_CMP_EQ, number);
    int wrong = 0;
    for (int i = 0; i < length; ++i) wrong += ring[number % slots][i] != number * length + i;
    shmem_signal_add(&consumed, 1, 0);
    return wrong;
}

int main(void) {
    shmem_init();
    const int me = shmem_my_pe(), consumer = shmem_n_pes() - 1;

    int wrong = 0;
    for (uint64_t number = 1; number <= messages; ++number) {
        if (me == 0) produce(number, consumer);
        if (me == consumer) wrong += consume(number);
    }
    if (me == consumer) printf("PE %d consumed %d messages, with %d wrong words\n", me, messages, wrong);

    shmem_finalize();
    return wrong != 0;
}

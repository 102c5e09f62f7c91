/* Times round trips and checks their data. A trip carries SMALL or LARGE bytes, and its answer or request is small. */
#include <stdio.h>
#include <string.h>
#include <time.h>

#include "floor.h"

struct memory memory;

struct method {
    enum direction direction;
    operation *send, *receive; /* a one-sided method has only `send` */
    void (*progress)(void);
};

static double seconds_since(const struct timespec* start) {
    struct timespec end;
    clock_gettime(CLOCK_MONOTONIC, &end);
    return (double)(end.tv_sec - start->tv_sec) + 1e-9 * (double)(end.tv_nsec - start->tv_nsec);
}

static uint64_t pattern(size_t index) { return index * 2654435761U + 1; }

static void require(bool holds) {
    if (!holds) die("wrong data arrived", "the provider or the network is faulty");
}

/* The provider keeps running meanwhile: it may still hold an injected message, or be the target of a transfer. */
static void meet(const struct method* method) {
    char token = 0;
    tell(&token, 1);
    while (method->progress && !has_news())
        for (int i = 0; i < 1024; i++) method->progress();
    hear(&token, 1);
}

/* The first word of a message is its number, and the answer repeats it. */
static void ask(const struct method* method, size_t bytes, uint64_t count) {
    for (uint64_t i = 1; i <= count; i++) {
        if (method->receive) memory.outgoing[0] = i;
        method->send(bytes);
        if (!method->receive) continue;
        method->receive(SMALL);
        require(memory.incoming[0] == i);
    }
}

static void answer(const struct method* method, size_t bytes, uint64_t count) {
    for (uint64_t i = 1; i <= count && method->receive; i++) {
        method->receive(bytes);
        memory.outgoing[0] = memory.incoming[0];
        method->send(SMALL);
    }
}

static double trial(const struct method* method, size_t bytes, uint64_t count) {
    for (size_t i = 0; i < bytes / SMALL; i++) memory.outgoing[i] = pattern(i);
    memset(memory.incoming, 0, bytes);
    meet(method);
    struct timespec start;
    clock_gettime(CLOCK_MONOTONIC, &start);
    (options.is_server ? answer : ask)(method, bytes, count);
    const double seconds = seconds_since(&start);
    meet(method);
    if (options.is_server == (method->direction == TO_SERVER))
        for (size_t i = method->receive ? 1 : 0; i < bytes / SMALL; i++) require(memory.incoming[i] == pattern(i));
    return seconds;
}

/* The client raises the count until a trial is long enough. A count of 0 ends the server's part. */
static double seconds_per_trip(const struct method* method, size_t bytes) {
    trial(method, bytes, 1); /* opens connections */
    for (uint64_t count = 1;;) {
        const double seconds = trial(method, bytes, count), each = seconds / (double)count;
        const double growth = options.seconds / seconds;
        count = growth < 2 ? 0 : (uint64_t)((double)count * (growth < 16 ? growth : 16));
        if (options.is_server)
            hear(&count, sizeof count);
        else
            tell(&count, sizeof count);
        if (count == 0) return each;
    }
}

static void measure(const char* name, const struct method* method) {
    const double small = seconds_per_trip(method, SMALL), large = seconds_per_trip(method, LARGE);
    if (!options.is_server) printf("%-10s %10.2f us %10.1f MB/s\n", name, 1e6 * small, 1e-6 * LARGE / large);
    fflush(stdout);
}

void measure_messages(const char* name, operation* send, operation* receive, void (*progress)(void)) {
    measure(name, &(struct method){.direction = TO_SERVER, .send = send, .receive = receive, .progress = progress});
}

void measure_one_sided(const char* name, enum direction direction, operation* transfer, void (*progress)(void)) {
    measure(name, &(struct method){.direction = direction, .send = transfer, .progress = progress});
}

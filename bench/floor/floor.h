/* floor measures a link with no runtime on top. Each mode is a file of its own, and a lesson; read them in this order:
 * socket.c, connected.c, tagged.c, rma.c. What all libfabric programs have in common is in fabric.c. */
#ifndef FLOOR_H
#define FLOOR_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum { SMALL = sizeof(uint64_t), LARGE = 16 << 20 };

struct options {
    bool is_server;
    const char *address, *port; /* of the server's TCP socket */
    const char *provider, *domain;
    double seconds;
};
extern struct options options;

/* Data leaves from `outgoing` and arrives in `incoming`. They are one object so that one registration covers both. */
struct memory {
    uint64_t outgoing[LARGE / SMALL], incoming[LARGE / SMALL];
};
extern struct memory memory;

/* The modes. Server and client call the same function. */
void run_socket(void);
void run_connected(void);
void run_tagged(void);
void run_rma(void);

/* measure.c. Each call prints one row at the client. An operation returns once its buffer may be used again. */
typedef void operation(size_t bytes);
void measure_messages(const char* name, operation* send, operation* receive, void (*progress)(void));
enum direction { TO_SERVER, TO_CLIENT };
void measure_one_sided(const char* name, enum direction direction, operation* transfer, void (*progress)(void));

/* socket.c. The TCP connection is the first mode, and also carries the other modes' set-up. */
void open_socket(void);
void tell(const void* data, size_t bytes);
void hear(void* data, size_t bytes);
bool has_news(void);

/* Polling loops call this on every turn, so that they end when the other side does. */
void watch_peer(void);

_Noreturn void die(const char* what, const char* why);

#endif

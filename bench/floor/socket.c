/* Lesson 1: a plain TCP socket, the least that any TCP provider can cost.
 *
 * Two things make it fast. TCP_NODELAY sends a small message at once, and the receiver asks again and again instead
 * of sleeping, because waking a process takes longer than the trip. */
#define _GNU_SOURCE
#include <errno.h>
#include <netdb.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <stdio.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#include "floor.h"

static int connection;
static const int on = 1;

static int checked(int result, const char* call) {
    if (result < 0) die(call, strerror(errno));
    return result;
}

static int accept_client(int listener, const struct addrinfo* server) {
    checked(setsockopt(listener, SOL_SOCKET, SO_REUSEADDR, &on, sizeof on), "setsockopt");
    checked(bind(listener, server->ai_addr, server->ai_addrlen), "bind to --address and --port");
    checked(listen(listener, 1), "listen");

    struct sockaddr_storage bound;
    socklen_t length = sizeof bound;
    char port[NI_MAXSERV] = "";
    checked(getsockname(listener, (struct sockaddr*)&bound, &length), "getsockname");
    getnameinfo((struct sockaddr*)&bound, length, NULL, 0, port, sizeof port, NI_NUMERICSERV);
    printf("listening on %s port %s\n", options.address, port);
    fflush(stdout);

    const int accepted = checked(accept(listener, NULL, NULL), "accept");
    close(listener);
    return accepted;
}

void open_socket(void) {
    struct addrinfo* server = NULL;
    const int error =
        getaddrinfo(options.address, options.port, &(struct addrinfo){.ai_socktype = SOCK_STREAM}, &server);
    if (error) die("--address and --port", gai_strerror(error));
    connection = checked(socket(server->ai_family, SOCK_STREAM, 0), "socket");
    if (options.is_server)
        connection = accept_client(connection, server);
    else
        checked(connect(connection, server->ai_addr, server->ai_addrlen), "connect (start the server first)");
    freeaddrinfo(server);
    checked(setsockopt(connection, IPPROTO_TCP, TCP_NODELAY, &on, sizeof on), "setsockopt");
}

/* A socket is a stream: a call may move any part of what was asked for, or nothing. */
static size_t moved(ssize_t result) {
    if (result > 0) return (size_t)result;
    if (result == 0 || errno != EAGAIN) die("the other side has gone", result ? strerror(errno) : "end of stream");
    return 0;
}

void tell(const void* data, size_t bytes) {
    for (size_t done = 0; done < bytes;)
        done += moved(send(connection, (const char*)data + done, bytes - done, MSG_DONTWAIT | MSG_NOSIGNAL));
}

void hear(void* data, size_t bytes) {
    for (size_t done = 0; done < bytes;)
        done += moved(recv(connection, (char*)data + done, bytes - done, MSG_DONTWAIT));
}

static bool has_event(short events) { return poll(&(struct pollfd){.fd = connection, .events = events}, 1, 0) > 0; }

bool has_news(void) { return has_event(POLLIN); }

void watch_peer(void) {
    static unsigned turns;
    if (++turns % 65536 == 0 && has_event(POLLRDHUP)) die("the other side has gone", "end of stream");
}

static void send_message(size_t bytes) { tell(memory.outgoing, bytes); }
static void receive_message(size_t bytes) { hear(memory.incoming, bytes); }

void run_socket(void) { measure_messages("socket", send_message, receive_message, NULL); }

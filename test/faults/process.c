/* The process is the program's: its descriptors, signals and children are as they would be without the library. */
#define _GNU_SOURCE
#include <errno.h>
#include <fcntl.h>
#include <netinet/in.h>
#include <signal.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include "faults.h"

static void await_child(pid_t child, int wanted) {
    int status = -1;
    REQUIRE(waitpid(child, &status, 0) == child && WIFEXITED(status) && WEXITSTATUS(status) == wanted,
            "the child ended with wait status %d", status);
}

/* closed_descriptors before|after: when all three were closed, as to shmem_init. The first is the launcher's doing. */
CASE(closed_descriptors) {
    static uint64_t variable[KIB];
    for (int number = 0; number <= 2 && argument_is(0, "after"); number++) close(number);
    fill(variable, sizeof variable, 1);
    meet_everyone();
    for (int number = 0; number <= 2; number++)
        REQUIRE(write(number, variable, WORD) == -1 && errno == EBADF, "descriptor %d takes output", number);
    meet_everyone();
    verify(variable, sizeof variable, 1, "a static variable");
}

/* The parent overwrites its heap as soon as fork returns, and only then lets the child look. */
static void check_snapshot(uint64_t* block, size_t size, size_t stride) {
    for (size_t at = 0; at < size; at += stride) fill(block + at / WORD, 4 * KIB, at);
    int go[2];
    REQUIRE(pipe(go) == 0, "no pipe");
    const pid_t child = fork();
    if (child == 0) {
        char nothing = 0;
        REQUIRE(dup2(go[0], 0) == 0, "no descriptor");
        closefrom(3);
        block[0] = 7;
        /* As a daemon does, it leaves the work to a child of its own. */
        const pid_t grandchild = fork();
        if (grandchild > 0) await_child(grandchild, 0), _exit(0);
        REQUIRE(read(0, &nothing, 1) == 0 && block[0] == 7, "the child's own store is lost");
        block[0] = stamped(0, 0);
        for (size_t at = 0; at < size; at += stride) {
            verify(block + at / WORD, 4 * KIB, at, "the child's copy");
            REQUIRE(stride == 4 * KIB || block[(at + 4 * KIB) / WORD] == 0, "an untouched page has changed");
        }
        _exit(0);
    }
    REQUIRE(block[0] == stamped(0, 0), "the child's store has reached the parent");
    for (size_t at = size; at > 0; at -= stride)
        memset(block + (at - stride) / WORD, 0xff, stride > 4 * KIB ? 8 * KIB : stride);
    close(go[0]);
    close(go[1]);
    await_child(child, 0);
}

/* heap_snapshot KIB STRIDE_KIB */
CASE(heap_snapshot) {
    const size_t size = (size_t)number_argument(0) * KIB;
    check_snapshot(shmem_malloc(size), size, (size_t)number_argument(1) * KIB);
    const pid_t child = fork();
    if (child == 0) execl("/bin/sh", "sh", "-c", "exit 5", NULL), _exit(1);
    await_child(child, 5);
}

/* With no room for private memory, a child works until it touches the heap. */
CASE(no_room_for_snapshot) {
    volatile uint64_t* word = symmetric(WORD);
    const rlim_t room = (rlim_t)proc_number("/proc/self/status", "VmData:") * KIB + 256 * MIB;
    REQUIRE(setrlimit(RLIMIT_DATA, &(struct rlimit){room, room}) == 0, "no limit");
    for (int touches = 0; touches <= 1; touches++) {
        const pid_t child = fork();
        if (child == 0) _exit(touches ? 50 + (int)*word : 0);
        await_child(child, touches);
    }
}

/* A signal for the process would end it if any thread of ours, or of our libraries, could take it. */
CASE(awaited_signal) {
    meet_everyone();
    sigset_t wanted;
    sigemptyset(&wanted);
    sigaddset(&wanted, SIGUSR1);
    pthread_sigmask(SIG_BLOCK, &wanted, NULL);
    kill(getpid(), SIGUSR1);
    nap(0.05);
    int number = 0;
    REQUIRE(sigwait(&wanted, &number) == 0 && number == SIGUSR1, "no signal came");
}

/* The shell ignores SIGINT for it. A sanitizer has handlers of its own for faults. */
CASE(signal_actions) {
    struct sigaction action;
    REQUIRE(sigaction(SIGINT, NULL, &action) == 0 && action.sa_handler == SIG_IGN, "SIGINT is no longer ignored");
    REQUIRE(sigaction(SIGTERM, NULL, &action) == 0 && action.sa_handler == SIG_DFL, "SIGTERM has a handler");
    REQUIRE(sigaction(SIGABRT, NULL, &action) == 0 && action.sa_handler == SIG_DFL, "SIGABRT has a handler");
}

/* listening_ports FIRST LAST */
CASE(listening_ports) {
    meet_everyone();
    int listeners = 0;
    for (int number = 3; number < 1024; number++) {
        struct sockaddr_in address = {0};
        int listens = 0;
        socklen_t flag_size = sizeof listens, size = sizeof address;
        if (getsockopt(number, SOL_SOCKET, SO_ACCEPTCONN, &listens, &flag_size) != 0 || !listens ||
            getsockname(number, (struct sockaddr*)&address, &size) != 0 || address.sin_family != AF_INET)
            continue;
        const long port = ntohs(address.sin_port);
        REQUIRE(port >= number_argument(0) && port <= number_argument(1), "it listens on port %ld", port);
        listeners++;
    }
    REQUIRE(listeners > 0, "it listens nowhere");
}

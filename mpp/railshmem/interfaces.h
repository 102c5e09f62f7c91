/* The NICs of this host, and the rails of this PE. Include shmemx.h, not this file. */
#ifndef RAILSHMEM_INTERFACES_H
#define RAILSHMEM_INTERFACES_H

#include <shmem.h>

#define SHMEMX_NAME_SIZE 64
#define SHMEMX_REASON_SIZE 256

#define SHMEMX_LINK_UNKNOWN 0
#define SHMEMX_LINK_UP 1
#define SHMEMX_LINK_DOWN 2

#define SHMEMX_INTERFACE_RMA 1u
#define SHMEMX_INTERFACE_ATOMICS 2u
#define SHMEMX_INTERFACE_MESSAGES 4u
#define SHMEMX_INTERFACE_BLOCKING_WAITS 8u

/* One provider's view of one address of a NIC. Text that is not known is empty. Members are only ever added at the end.
 */
typedef struct {
    size_t struct_size; /* how many bytes of this structure the library filled in */
    char provider[SHMEMX_NAME_SIZE];
    char device[SHMEMX_NAME_SIZE];
    char fabric[SHMEMX_NAME_SIZE];
    char address[SHMEMX_NAME_SIZE]; /* such as 10.1.0.7/16; empty if it is not IP */
    char pci_address[SHMEMX_NAME_SIZE];
    char driver[SHMEMX_NAME_SIZE];
    uint64_t bits_per_second; /* 0 if unknown */
    uint64_t max_message_size;
    uint64_t inject_size;
    unsigned capabilities;           /* SHMEMX_INTERFACE_ bits */
    int link;                        /* a SHMEMX_LINK_ value */
    int numa_node;                   /* -1 if unknown */
    int used;                        /* whether a job on several hosts would use it */
    char reason[SHMEMX_REASON_SIZE]; /* why not */
} shmemx_interface_t;

/* A NIC that this PE has open. The counts are of what this PE started; a batch or a stripe is one operation. */
typedef struct {
    size_t struct_size;
    char provider[SHMEMX_NAME_SIZE];
    char device[SHMEMX_NAME_SIZE];
    char address[SHMEMX_NAME_SIZE];
    int assigned; /* whether the policy sends on it; otherwise it serves peers that the assigned rails cannot reach */
    int left_out; /* whether it was found not to work at start-up, and has not returned */
    uint64_t operations;
    uint64_t bytes_sent;
    uint64_t bytes_fetched;
    uint64_t native_puts; /* completed, by the NIC's own counters */
    uint64_t native_gets;
    uint64_t links_down; /* to NICs of other hosts: those that have failed or are set aside at present */
    uint64_t failures;   /* how often one has been given up, and how often one has returned */
    uint64_t returns;
    uint64_t slowdowns;    /* those of the failures in which a link was set aside for being slow */
    double seconds_paused; /* for which work stood still on links, until their connections were given up */
} shmemx_rail_t;

/*
 * Each query fills in up to `capacity` structures of `size` bytes, and returns how many there are, which may be more.
 * Pass the sizeof of the structure, so that a newer library knows which members the program has.
 * After a bad argument or setting, a query says so on standard error and returns -1.
 */

/* It needs no shmem_init, and lists the rejected interfaces too. */
RAILSHMEM_API int shmemx_query_interfaces(shmemx_interface_t* interfaces_, int capacity_, size_t size_);

/* There are none before shmem_init, or in a job that needs no network. */
RAILSHMEM_API int shmemx_query_rails(shmemx_rail_t* rails_, int capacity_, size_t size_);

#endif

/* The libfabric objects that all three libfabric modes need. */
#ifndef FLOOR_FABRIC_H
#define FLOOR_FABRIC_H

#include <rdma/fabric.h>
#include <rdma/fi_cm.h>
#include <rdma/fi_domain.h>
#include <rdma/fi_endpoint.h>

#include "floor.h"

struct link {
    struct fi_info* info;      /* what the provider offers */
    struct fid_fabric* fabric; /* a network */
    struct fid_domain* domain; /* a NIC on it */
    struct fid_cq* completions;
    struct fid_av* addresses; /* only without connections */
    struct fid_ep* endpoint;
    struct fid_mr* region; /* `memory`, as the NIC knows it */
    void* descriptor;      /* names the region in local operations */
    fi_addr_t peer;
    struct fi_context2 context; /* the provider's scratch space for the one operation in flight */
};
extern struct link nic;

/* Ends the program if the call returns an error. */
#define CHECKED(call) checked(call, #call)
void checked(ssize_t result, const char* call);

/* Posts an operation. -FI_EAGAIN means that the provider needs to run before it can take one more. */
#define POST(call) \
    while (must_retry(call, #call)) progress()
bool must_retry(ssize_t result, const char* call);

void open_domain(enum fi_ep_type type, uint64_t capabilities);

/* Opens and enables the endpoint, with the given address vector or event queue, and registers `memory`. */
void open_endpoint(struct fi_info* info, struct fid* companion);

/* Opens a reliable datagram endpoint, and finds `nic.peer`. */
void open_connectionless(uint64_t capabilities);

void progress(void);
void wait_for_completion(void);

/* Closes the endpoint, then the companion, then the rest. */
void close_link(struct fid* companion);

#endif

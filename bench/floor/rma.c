/* Lesson 4: remote memory access, on which OpenSHMEM's puts and gets stand.
 *
 * The server posts nothing. It hands out the key and the address of a registered region, and the client names both
 * ends of each transfer. With a software provider the server must still poll, or no byte moves. */
#include <rdma/fi_rma.h>

#include "fabric.h"

static struct {
    uint64_t key, base;
} remote;

static void transfer(ssize_t (*post)(struct fid_ep*, const struct fi_msg_rma*, uint64_t), void* local,
                     size_t remote_offset, size_t bytes, uint64_t flags) {
    const struct fi_msg_rma message = {
        .msg_iov = &(struct iovec){local, bytes},
        .desc = &nic.descriptor,
        .iov_count = 1,
        .addr = nic.peer,
        .rma_iov = &(struct fi_rma_iov){.addr = remote.base + remote_offset, .len = bytes, .key = remote.key},
        .rma_iov_count = 1,
        .context = &nic.context};
    POST(post(nic.endpoint, &message, FI_COMPLETION | flags));
    wait_for_completion();
}

/* A write may complete as soon as its buffer is free. Only this flag makes it wait until the target has the data. */
static void write_remote(size_t bytes) {
    transfer(fi_writemsg, memory.outgoing, offsetof(struct memory, incoming), bytes, FI_DELIVERY_COMPLETE);
}

static void read_remote(size_t bytes) {
    transfer(fi_readmsg, memory.incoming, offsetof(struct memory, outgoing), bytes, 0);
}

void run_rma(void) {
    open_connectionless(FI_RMA);
    /* Some providers take the target's own addresses, and the others offsets into the region. */
    remote.base = nic.info->domain_attr->mr_mode & FI_MR_VIRT_ADDR ? (uintptr_t)&memory : 0;
    remote.key = fi_mr_key(nic.region);
    tell(&remote, sizeof remote);
    hear(&remote, sizeof remote);
    measure_one_sided("rma-write", TO_SERVER, write_remote, progress);
    measure_one_sided("rma-read", TO_CLIENT, read_remote, progress);
    close_link(&nic.addresses->fid);
}

/* Lesson 3: tagged messages on a reliable datagram endpoint (FI_EP_RDM), which is what MPI libraries use.
 *
 * One endpoint talks to any number of peers, each known by its entry in an address vector. A provider that needs
 * connections makes them on first use, and answers -FI_EAGAIN meanwhile. A message goes to the first posted buffer
 * whose tag matches, so the receiver chooses what it takes next. Here the tag is the message's length. */
#include <rdma/fi_tagged.h>

#include "fabric.h"

static void send_message(size_t bytes) {
    const uint64_t tag = bytes;
    if (bytes <= nic.info->tx_attr->inject_size) {
        POST(fi_tinject(nic.endpoint, memory.outgoing, bytes, nic.peer, tag));
        return;
    }
    POST(fi_tsend(nic.endpoint, memory.outgoing, bytes, nic.descriptor, nic.peer, tag, &nic.context));
    wait_for_completion();
}

static void receive_message(size_t bytes) {
    const uint64_t tag = bytes, ignored_bits = 0;
    POST(fi_trecv(nic.endpoint, memory.incoming, bytes, nic.descriptor, FI_ADDR_UNSPEC, tag, ignored_bits,
                  &nic.context));
    wait_for_completion();
}

void run_tagged(void) {
    open_connectionless(FI_TAGGED);
    measure_messages("tagged", send_message, receive_message, progress);
    close_link(&nic.addresses->fid);
}

/* Lesson 2: messages on a connected endpoint (FI_EP_MSG), libfabric's counterpart of a socket.
 *
 * The server listens on a passive endpoint, and each request to connect becomes an endpoint of its own. News of
 * connections arrives on an event queue; news of data on the completion queue. Unlike a stream, messages keep their
 * boundaries, and land straight in a buffer that the receiver has posted. */
#include <rdma/fi_errno.h>

#include "fabric.h"

static struct fid_eq* events;

static struct fi_info* wait_for_event(uint32_t wanted) {
    struct fi_eq_cm_entry entry;
    uint32_t event = 0;
    ssize_t result = 0;
    while ((result = fi_eq_read(events, &event, &entry, sizeof entry, 0)) == -FI_EAGAIN) watch_peer();
    if (result == -FI_EAVAIL) {
        struct fi_eq_err_entry failure = {0};
        CHECKED(fi_eq_readerr(events, &failure, 0));
        die("connecting", fi_strerror(failure.err));
    }
    checked(result, "fi_eq_read");
    if (event != wanted) die("connecting", "an unexpected event arrived");
    return entry.info;
}

static void accept_client(void) {
    struct fid_pep* listener = NULL;
    CHECKED(fi_passive_ep(nic.fabric, nic.info, &listener, NULL));
    CHECKED(fi_pep_bind(listener, &events->fid, 0));
    CHECKED(fi_listen(listener));
    char name[FI_NAME_MAX] = "";
    CHECKED(fi_getname(&listener->fid, name, &(size_t){sizeof name}));
    tell(name, sizeof name);

    struct fi_info* request = wait_for_event(FI_CONNREQ);
    open_endpoint(request, &events->fid);
    CHECKED(fi_accept(nic.endpoint, NULL, 0));
    wait_for_event(FI_CONNECTED);
    fi_freeinfo(request);
    CHECKED(fi_close(&listener->fid));
}

static void connect_to_server(void) {
    char name[FI_NAME_MAX];
    hear(name, sizeof name);
    open_endpoint(nic.info, &events->fid);
    CHECKED(fi_connect(nic.endpoint, name, NULL, 0));
    wait_for_event(FI_CONNECTED);
}

static void send_message(size_t bytes) {
    /* An injected message is copied at once, and has no completion to wait for. */
    if (bytes <= nic.info->tx_attr->inject_size) {
        POST(fi_inject(nic.endpoint, memory.outgoing, bytes, FI_ADDR_UNSPEC));
        return;
    }
    POST(fi_send(nic.endpoint, memory.outgoing, bytes, nic.descriptor, FI_ADDR_UNSPEC, &nic.context));
    wait_for_completion();
}

static void receive_message(size_t bytes) {
    POST(fi_recv(nic.endpoint, memory.incoming, bytes, nic.descriptor, FI_ADDR_UNSPEC, &nic.context));
    wait_for_completion();
}

void run_connected(void) {
    open_domain(FI_EP_MSG, FI_MSG);
    CHECKED(fi_eq_open(nic.fabric, &(struct fi_eq_attr){.wait_obj = FI_WAIT_NONE}, &events, NULL));
    if (options.is_server)
        accept_client();
    else
        connect_to_server();
    measure_messages("connected", send_message, receive_message, progress);
    close_link(&events->fid);
}

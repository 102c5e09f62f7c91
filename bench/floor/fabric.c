/* What every libfabric program does: ask for a provider, open its objects from the outside in, and poll. */
#include "fabric.h"

#include <rdma/fi_errno.h>
#include <string.h>

struct link nic;

void checked(ssize_t result, const char* call) {
    if (result < 0) die(call, fi_strerror((int)-result));
}

bool must_retry(ssize_t result, const char* call) {
    if (result != -FI_EAGAIN) checked(result, call);
    return result == -FI_EAGAIN;
}

void open_domain(enum fi_ep_type type, uint64_t capabilities) {
    struct fi_info* hints = fi_allocinfo();
    if (!hints) die("fi_allocinfo", "out of memory");
    /* Capabilities are what we need. Modes are duties that we are willing to take on. */
    hints->caps = capabilities;
    hints->mode = FI_CONTEXT | FI_CONTEXT2;
    hints->ep_attr->type = type;
    hints->domain_attr->mr_mode = FI_MR_LOCAL | FI_MR_VIRT_ADDR | FI_MR_ALLOCATED | FI_MR_PROV_KEY | FI_MR_ENDPOINT;
    /* One thread, which polls: the provider needs no locks and no thread of its own. */
    hints->domain_attr->threading = FI_THREAD_DOMAIN;
    hints->domain_attr->data_progress = FI_PROGRESS_MANUAL;

    struct fi_info* offers = NULL;
    CHECKED(fi_getinfo(FI_VERSION(1, 17), NULL, NULL, 0, hints, &offers));
    /* As a hint, a provider's name would also admit the layers on top of it, such as "net;ofi_rxm" for "net". */
    const struct fi_info* offer = offers;
    while (offer && (strcmp(offer->domain_attr->name, options.domain) != 0 ||
                     strcasecmp(offer->fabric_attr->prov_name, options.provider) != 0))
        offer = offer->next;
    if (!offer) die("--provider has no endpoint for this mode on --domain", "fi_info lists what there is");
    nic = (struct link){.info = fi_dupinfo(offer)};
    if (!nic.info) die("fi_dupinfo", "out of memory");
    fi_freeinfo(offers);
    fi_freeinfo(hints);

    CHECKED(fi_fabric(nic.info->fabric_attr, &nic.fabric, NULL));
    CHECKED(fi_domain(nic.fabric, nic.info, &nic.domain, NULL));
    /* Nobody sleeps on this queue, so the provider need not signal it. */
    struct fi_cq_attr attributes = {.format = FI_CQ_FORMAT_CONTEXT, .wait_obj = FI_WAIT_NONE};
    CHECKED(fi_cq_open(nic.domain, &attributes, &nic.completions, NULL));
}

void open_endpoint(struct fi_info* info, struct fid* companion) {
    CHECKED(fi_endpoint(nic.domain, info, &nic.endpoint, NULL));
    CHECKED(fi_ep_bind(nic.endpoint, companion, 0));
    CHECKED(fi_ep_bind(nic.endpoint, &nic.completions->fid, FI_TRANSMIT | FI_RECV));
    CHECKED(fi_enable(nic.endpoint));

    const uint64_t access = FI_SEND | FI_RECV | FI_READ | FI_WRITE | FI_REMOTE_READ | FI_REMOTE_WRITE;
    CHECKED(fi_mr_reg(nic.domain, &memory, sizeof memory, access, 0, 1, 0, &nic.region, NULL));
    if (nic.info->domain_attr->mr_mode & FI_MR_ENDPOINT) {
        CHECKED(fi_mr_bind(nic.region, &nic.endpoint->fid, 0));
        CHECKED(fi_mr_enable(nic.region));
    }
    nic.descriptor = fi_mr_desc(nic.region);
}

void open_connectionless(uint64_t capabilities) {
    open_domain(FI_EP_RDM, capabilities);
    CHECKED(fi_av_open(nic.domain, &(struct fi_av_attr){.type = FI_AV_TABLE}, &nic.addresses, NULL));
    open_endpoint(nic.info, &nic.addresses->fid);

    /* An endpoint's name is opaque, and has to reach the peer by some other way. */
    char name[FI_NAME_MAX] = "";
    CHECKED(fi_getname(&nic.endpoint->fid, name, &(size_t){sizeof name}));
    tell(name, sizeof name);
    hear(name, sizeof name);
    if (fi_av_insert(nic.addresses, name, 1, &nic.peer, 0, NULL) != 1) die("fi_av_insert", "the name was refused");
}

/* Reading the queue is also what lets a software provider move data. Asking for no entry does only that. */
static bool read_completions(size_t count) {
    struct fi_cq_entry entry;
    const ssize_t result = fi_cq_read(nic.completions, &entry, count);
    if (result == -FI_EAVAIL) {
        struct fi_cq_err_entry failure = {0};
        CHECKED(fi_cq_readerr(nic.completions, &failure, 0));
        die("an operation failed", fi_strerror(failure.err));
    }
    watch_peer();
    return !must_retry(result, "fi_cq_read") && result > 0;
}

void progress(void) { read_completions(0); }

void wait_for_completion(void) {
    while (!read_completions(1)) continue;
}

void close_link(struct fid* companion) {
    CHECKED(fi_close(&nic.region->fid));
    CHECKED(fi_close(&nic.endpoint->fid));
    CHECKED(fi_close(companion));
    CHECKED(fi_close(&nic.completions->fid));
    CHECKED(fi_close(&nic.domain->fid));
    CHECKED(fi_close(&nic.fabric->fid));
    fi_freeinfo(nic.info);
}

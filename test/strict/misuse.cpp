// Uses the strict fabric directly, on one endpoint that talks to itself, to show that it keeps its word.
//
//   misuse MISTAKE   makes one mistake, which should abort it
//   misuse none      makes none, and prints the liberties that it saw
#include <rdma/fi_atomic.h>
#include <rdma/fi_cm.h>
#include <rdma/fi_rma.h>

#include <array>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <set>
#include <string_view>

namespace {

std::string_view mistake;
fid_fabric* fabric;
fid_domain* domain;
fid_av* vector;
fid_cq* queue;
fid_ep* endpoint;
fid_mr* region;
fi_addr_t self;
std::array<fi_context2, 5> contexts;
std::set<std::string_view> seen;

struct {
    std::uint64_t source = 0;
    std::uint64_t target = 0;
    std::uint64_t zero = 0;
    char bulk[64 << 10] = {};
} memory;

void check(ssize_t status) {
    if (status >= 0) return;
    std::fprintf(stderr, "%s\n", fi_strerror(static_cast<int>(-status)));
    std::exit(1);
}

void open_all() {
    fi_info* hints = fi_allocinfo();
    hints->caps = FI_RMA | FI_MSG | FI_ATOMIC;
    hints->mode = FI_CONTEXT2;
    hints->domain_attr->mr_mode = FI_MR_LOCAL | FI_MR_ENDPOINT | FI_MR_VIRT_ADDR | FI_MR_ALLOCATED | FI_MR_PROV_KEY;
    hints->domain_attr->name = strdup("lo");
    hints->fabric_attr->prov_name = strdup("harsh");
    fi_info* info = nullptr;
    check(fi_getinfo(FI_VERSION(1, 17), nullptr, nullptr, 0, hints, &info));
    fi_av_attr vector_attributes{};
    fi_cq_attr queue_attributes{};
    queue_attributes.size = contexts.size() - 1;
    queue_attributes.format = FI_CQ_FORMAT_MSG;
    check(fi_fabric(info->fabric_attr, &fabric, nullptr));
    check(fi_domain(fabric, info, &domain, nullptr));
    check(fi_av_open(domain, &vector_attributes, &vector, nullptr));
    check(fi_cq_open(domain, &queue_attributes, &queue, nullptr));
    check(fi_endpoint(domain, info, &endpoint, nullptr));
    check(fi_ep_bind(endpoint, &vector->fid, 0));
    check(fi_ep_bind(endpoint, &queue->fid, FI_TRANSMIT | FI_RECV));
    check(fi_enable(endpoint));
    std::array<char, 64> name;
    std::size_t length = name.size();
    check(fi_getname(&endpoint->fid, name.data(), &length));
    check(fi_av_insert(vector, name.data(), 1, &self, 0, nullptr));
    check(fi_mr_reg(domain, &memory, sizeof memory, FI_WRITE | (mistake == "access" ? 0 : FI_REMOTE_WRITE), 0, 0, 0,
                    &region, nullptr));
    if (mistake != "unbound") {
        check(fi_mr_bind(region, &endpoint->fid, 0));
        check(fi_mr_enable(region));
    }
    fi_freeinfo(info);
    fi_freeinfo(hints);
}

void post(auto call) {
    ssize_t status = 0;
    while ((status = call()) == -FI_EAGAIN) seen.insert("refusals");
    check(status);
}

void write(void* context, std::uint64_t level, std::uint64_t* source = &memory.source) {
    const iovec local{source, mistake == "size" ? sizeof memory.bulk : sizeof *source};
    void* descriptor = mistake == "no-descriptor" ? nullptr : mistake == "descriptor" ? region : fi_mr_desc(region);
    const fi_rma_iov remote{mistake == "address" ? 8 : reinterpret_cast<std::uintptr_t>(&memory.target), local.iov_len,
                            fi_mr_key(region) + (mistake == "key" ? 1 : 0)};
    const fi_msg_rma message{&local, &descriptor, 1, self, &remote, 1, context, 0};
    post([&] { return fi_writemsg(endpoint, &message, FI_COMPLETION | level); });
}

void add_source() {
    const fi_ioc local{&memory.source, 1};
    void* descriptor = fi_mr_desc(region);
    const fi_rma_ioc remote{reinterpret_cast<std::uintptr_t>(&memory.target), 1, fi_mr_key(region)};
    const fi_msg_atomic message{&local, &descriptor, 1, self, &remote, 1, FI_UINT64, FI_SUM, contexts.data(), 0};
    post([&] { return fi_atomicmsg(endpoint, &message, FI_COMPLETION | FI_DELIVERY_COMPLETE); });
}

bool completed() {
    fi_cq_msg_entry entry{};
    const ssize_t count = fi_cq_read(queue, &entry, 1);
    if (count != -FI_EAGAIN) check(count);
    return count == 1;
}

void wait() {
    while (!completed()) {
    }
}

void look_for_liberties() {
    memory.source = ~0ULL;
    memory.target = 0;
    write(contexts.data(), FI_DELIVERY_COMPLETE);
    while (!completed())
        if (memory.target != 0 && memory.target != memory.source) seen.insert("torn-writes");
    if (memory.target != memory.source) seen.insert("undelivered-data");

    write(contexts.data(), FI_DELIVERY_COMPLETE);
    write(&contexts[1], FI_DELIVERY_COMPLETE, &memory.zero);
    wait();
    wait();
    if (memory.target == memory.source) seen.insert("reordering");

    memory.source = 1;
    std::uint64_t total = (memory.target = 0) + memory.source;
    for (add_source(); !completed(); ++total) __atomic_fetch_add(&memory.target, 1, __ATOMIC_SEQ_CST);
    if (memory.target != total) seen.insert("lost-updates");
}

}  // namespace

int main(int count, char** arguments) {
    mistake = count > 1 ? arguments[1] : "none";
    open_all();
    std::uint64_t unregistered = 0;
    write(contexts.data(), FI_DELIVERY_COMPLETE, mistake == "buffer" ? &unregistered : &memory.source);
    if (mistake == "context-reused") write(contexts.data(), 0);
    if (mistake == "context-changed") contexts[0] = {};
    if (mistake == "source-changed") ++memory.source;
    if (mistake == "region-closed") fi_close(&region->fid);
    if (mistake == "overrun")
        for (std::size_t i = 1; i < contexts.size(); ++i) write(&contexts[i], 0);
    wait();

    for (int i = 0; i < 200; ++i) look_for_liberties();
    for (int i = 0; i < 20; ++i) {
        memory.source = ~memory.target;
        write(contexts.data(), FI_TRANSMIT_COMPLETE);
        wait();
        if (memory.target != memory.source) seen.insert("early-completion");
        while (memory.target != memory.source) completed();
    }

    if (mistake == "close-order") fi_close(&endpoint->fid);
    for (fid* object : {&region->fid, &endpoint->fid, &queue->fid, &vector->fid, &domain->fid, &fabric->fid})
        check(fi_close(object));
    std::printf("seen:");
    for (const std::string_view liberty : seen) std::printf(" %.*s", static_cast<int>(liberty.size()), liberty.data());
    std::printf("\n");
}

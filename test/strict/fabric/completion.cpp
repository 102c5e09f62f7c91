// Completion queues and counters.
#include <algorithm>
#include <cstdio>

#include "domain.hpp"

namespace strict {
namespace {

// Under FI_CONTEXT2 an operation's context is the provider's scratch space.
constexpr char scribble = 0x5c;

ssize_t read(fid_cq* handle, void* out, std::size_t count) {
    Queue& queue = Queue::of(handle);
    const DataCall call(*queue.domain.get());
    if (fails("fi_cq_read")) return -FI_ENOMEM;
    queue.domain->progress();
    if (queue.entries.empty()) return -FI_EAGAIN;
    if (queue.entries.front().err != 0) return -FI_EAVAIL;
    std::size_t taken = 0;
    for (; taken < count && !queue.entries.empty() && queue.entries.front().err == 0; queue.entries.pop_front()) {
        const fi_cq_err_entry& entry = queue.entries.front();
        static_cast<fi_cq_msg_entry*>(out)[taken++] = {entry.op_context, entry.flags, entry.len};
        queue.release(entry.op_context);
    }
    return static_cast<ssize_t>(taken);
}

ssize_t read_error(fid_cq* handle, fi_cq_err_entry* out, std::uint64_t) {
    Queue& queue = Queue::of(handle);
    const DataCall call(*queue.domain.get());
    if (queue.entries.empty() || queue.entries.front().err == 0) return -FI_EAGAIN;
    *out = queue.entries.front();
    queue.entries.pop_front();
    queue.release(out->op_context);
    return 1;
}

const char* describe_error(fid_cq*, int, const void*, char* buffer, std::size_t size) {
    const char* const text = "failed as FI_STRICT_FAIL asks";
    if (buffer) std::snprintf(buffer, size, "%s", text);
    return text;
}

template <std::uint64_t Counter::* value>
std::uint64_t read_counter(fid_cntr* handle) {
    Counter& counter = Counter::of(handle);
    const DataCall call(*counter.domain.get());
    counter.domain->progress();
    return counter.*value;
}

}  // namespace

Queue::Queue(Domain& parent, const fi_cq_attr& attributes, void* context)
    : Object(FI_CLASS_CQ, context),
      domain(parent),
      size(attributes.size != 0 ? attributes.size : profile().queue_size) {
    ops = table_of<fi_ops_cq>([](fi_ops_cq& calls) {
        calls.read = read;
        calls.readerr = read_error;
        calls.strerror = describe_error;
    });
}

bool Queue::reserve(const char* call, void* context) {
    // Hardware could finish everything before the next poll, so the chance of an overrun is as bad as the fact.
    require(reserved < size || !profile().overruns, call, ": more operations are under way than the ", size,
            " that the completion queue holds, so it can overrun");
    if (reserved == size) return false;
    ++reserved;
    require(!context || domain->contexts.insert(context).second, call, ": the context is still in flight");
    if (profile().mode & FI_CONTEXT2) {
        require(context, call, ": FI_CONTEXT2 needs a context");
        std::memset(context, scribble, sizeof(fi_context2));
    }
    return true;
}

void Queue::release(void* context) {
    --reserved;
    domain->contexts.erase(context);
    const char* bytes = static_cast<const char*>(context);
    if (profile().mode & FI_CONTEXT2)
        require(std::count(bytes, bytes + sizeof(fi_context2), scribble) == sizeof(fi_context2),
                "an fi_context2 was changed while its operation was in flight");
}

Counter::Counter(Domain& parent, void* context) : Object(FI_CLASS_CNTR, context), domain(parent) {
    ops = table_of<fi_ops_cntr>([](fi_ops_cntr& calls) {
        calls.read = read_counter<&Counter::successes>;
        calls.readerr = read_counter<&Counter::errors>;
    });
    ++parent.counters;
}

Counter::~Counter() {
    const std::lock_guard lock(domain->mutex);
    --domain->counters;
}

}  // namespace strict

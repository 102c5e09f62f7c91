// Whatever the record applier accepts must stay inside the payload, the segments and a reply of the size that it gave.
// Each of those is an allocation of its own, so AddressSanitizer sees any step outside.
#include <vector>

#include "network/batch/applier.hpp"
#include "network/link/message.hpp"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
    using namespace railshmem;
    // One segment is larger than any record, one ends inside a word, and one is empty. Two PEs share them.
    static std::vector<std::byte> large(40000);
    static std::vector<std::byte> small(101);
    static NodeMemory::Registry registry;
    const NodeMemory::Bases bases{large.data(), small.data(), reinterpret_cast<std::byte*>(&registry)};
    const NodeMemory memory{{large.size(), small.size(), 0}, {bases, bases}, 1};
    RecordApplier applier(memory);

    for (const bool is_relayed : {false, true}) {
        RecordApplier::Checked batch;
        if (!applier.check(std::as_bytes(std::span(data, size)), is_relayed, batch)) continue;
        if (batch.reply_size > sizeof Buffer::message.payload) __builtin_trap();
        std::vector<std::byte> reply(batch.reply_size + (batch.reply_size == 0));
        applier.apply(batch, reply.data());
        applier.read_again(batch, reply.data());
    }
    return 0;
}

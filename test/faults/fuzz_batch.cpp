// Whatever the batch server accepts must stay inside the payload, the segments and a reply of the size that it gave.
// Each of those is an allocation of its own, so AddressSanitizer sees any step outside.
#include <vector>

#include "network/batch/server.hpp"
#include "network/link/message.hpp"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
    using namespace railshmem;
    // One segment is larger than any record, one ends inside a word, and one is empty. Two seats share them.
    static std::vector<std::byte> large(40000);
    static std::vector<std::byte> small(101);
    static Neighbourhood::Registry registry;
    const Neighbourhood::Bases bases{large.data(), small.data(), reinterpret_cast<std::byte*>(&registry)};
    const Neighbourhood neighbourhood{{large.size(), small.size(), 0}, {bases, bases}, 1};
    BatchServer server(neighbourhood);

    for (const bool is_relayed : {false, true}) {
        BatchServer::Order order;
        if (!server.check(std::as_bytes(std::span(data, size)), is_relayed, order)) continue;
        if (order.reply_size > sizeof MessageBuffer::payload) __builtin_trap();
        std::vector<std::byte> reply(order.reply_size + (order.reply_size == 0));
        server.apply(order, reply.data());
        server.read_again(order, reply.data());
    }
    return 0;
}

// Whatever check_batch accepts must stay inside the payload, the segments and a reply of the size that it gave.
// Each of those is an allocation of its own, so AddressSanitizer sees any step outside.
#include <vector>

#include "network/batch.hpp"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
    using namespace railshmem;
    // One segment is larger than any record, one ends inside a word, and one is empty.
    static std::vector<std::byte> large(40000);
    static std::vector<std::byte> small(101);
    const Segments segments{Extent{large.data(), large.size()}, Extent{small.data(), small.size()}, Extent{}};

    const auto payload = std::as_bytes(std::span(data, size));
    if (const auto reply_size = check_batch(payload, segments)) {
        if (*reply_size > sizeof MessageBuffer::payload) __builtin_trap();
        std::vector<std::byte> reply(*reply_size + (*reply_size == 0));
        apply_batch(payload, segments, reply.data());
    }
    return 0;
}

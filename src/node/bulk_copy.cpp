// memcpy also writes around the cache, but in virtual machines it often takes the cache to be many times its size.
#include "node/bulk_copy.hpp"

#if defined(__SSE2__)
#include <emmintrin.h>
#endif

namespace railshmem {

void copy_uncached(void* to, const void* from, std::size_t size) {
    auto* destination = static_cast<std::byte*>(to);
    const auto* source = static_cast<const std::byte*>(from);
    std::size_t done = 0;
#if defined(__SSE2__)
    const auto distance = reinterpret_cast<std::uintptr_t>(to) - reinterpret_cast<std::uintptr_t>(from);
    if (distance >= size && -distance >= size) {
        constexpr std::size_t line = 64;
        done = -reinterpret_cast<std::uintptr_t>(to) % line;
        std::memcpy(to, from, done);
        for (; size - done >= line; done += line)
#pragma GCC unroll 4
            for (std::size_t at = 0; at < line; at += sizeof(__m128i))
                _mm_stream_si128(reinterpret_cast<__m128i*>(destination + done + at),
                                 _mm_loadu_si128(reinterpret_cast<const __m128i*>(source + done + at)));
        _mm_sfence();  // No later fence or signal would order these stores.
    }
#endif
    std::memmove(destination + done, source + done, size - done);
}

}  // namespace railshmem

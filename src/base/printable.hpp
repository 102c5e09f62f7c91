// Makes a name from a program or a machine safe for a terminal, a page or JSON.
#pragma once

#include <string>
#include <string_view>

namespace railshmem {

// With a question mark for each control code, and for each byte that is not part of a well-formed UTF-8 character.
inline std::string printable(std::string_view text) {
    std::string result;
    for (std::size_t at = 0; at < text.size();) {
        const auto byte = [&](std::size_t n) {
            return at + n < text.size() ? static_cast<unsigned char>(text[at + n]) : 0U;
        };
        const unsigned first = byte(0);
        const std::size_t length = first < 0x80 ? 1 : first < 0xe0 ? 2 : first < 0xf0 ? 3 : 4;
        const unsigned least = first == 0xe0 ? 0xa0 : first == 0xf0 ? 0x90 : 0x80;
        const unsigned most = first == 0xed ? 0x9f : first == 0xf4 ? 0x8f : 0xbf;
        bool is_sound = length == 1 ? first >= ' ' && first != 0x7f
                                    : first >= 0xc2 && first <= 0xf4 && byte(1) >= least && byte(1) <= most;
        is_sound &= first != 0xc2 || byte(1) >= 0xa0;
        for (std::size_t n = 2; n < length; ++n) is_sound &= byte(n) >> 6 == 2;
        result += is_sound ? text.substr(at, length) : "?";
        at += is_sound ? length : 1;
    }
    return result;
}

}  // namespace railshmem

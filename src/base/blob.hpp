// Turns what PEs tell each other at start-up into bytes and back. All hosts have the same byte order.
//
// A structure that holds strings or vectors lists its members once, for both directions:
//     void fields(auto& visit) { visit(name, rails); }
#pragma once

#include <cstdint>
#include <cstring>
#include <string>
#include <string_view>
#include <type_traits>

#include "base/error.hpp"

namespace railshmem {

// `Transfer` moves the bytes of one plain value.
template <class Transfer>
struct BlobVisitor {
    Transfer transfer;

    void operator()(auto&... values) { (visit(values), ...); }

    template <class T>
    void visit(T& value) {
        if constexpr (requires { value.fields(*this); }) {
            value.fields(*this);
        } else if constexpr (std::is_trivially_copyable_v<T>) {
            transfer(&value, sizeof value);
        } else {
            auto size = static_cast<std::uint32_t>(value.size());
            visit(size);
            value.resize(size);
            if constexpr (std::is_same_v<T, std::string>)
                transfer(value.data(), size);
            else
                for (auto& item : value) visit(item);
        }
    }
};

template <class T>
std::string to_blob(T value) {
    std::string blob;
    const auto write = [&](const void* bytes, std::size_t size) { blob.append(static_cast<const char*>(bytes), size); };
    BlobVisitor<decltype(write)>{write}(value);
    return blob;
}

template <class T>
T from_blob(std::string_view blob) {
    const auto read = [&](void* bytes, std::size_t size) {
        if (size > blob.size())
            throw Error("a PE's start-up data is cut short. Use one RailSHMEM version on all hosts.");
        std::memcpy(bytes, blob.data(), size);
        blob.remove_prefix(size);
    };
    T value{};
    BlobVisitor<decltype(read)>{read}(value);
    return value;
}

}  // namespace railshmem

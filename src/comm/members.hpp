// An ordered set of PEs. Every split of a strided set is strided again, so a set costs four words at any size.
#pragma once

#include <algorithm>
#include <optional>
#include <span>

namespace railshmem {

struct Members {
    int start = 0;
    int stride = 1;
    int size = 0;
    std::span<const int> among = {};  // ascending PEs that `start` and `stride` count in; none means the whole job

    [[nodiscard]] int world_pe(int index) const {
        const int position = start + index * stride;
        return among.empty() ? position : among[static_cast<std::size_t>(position)];
    }

    // -1 if the PE is not a member.
    [[nodiscard]] int index_of(int pe) const {
        if (!among.empty()) {
            const auto found = std::lower_bound(among.begin(), among.end(), pe);
            if (found == among.end() || *found != pe) return -1;
            pe = static_cast<int>(found - among.begin());
        }
        const int index = (pe - start) / stride;
        return (pe - start) % stride == 0 && index >= 0 && index < size ? index : -1;
    }

    // Nothing if the triplet names a PE twice, or one that is not a member.
    [[nodiscard]] std::optional<Members> subset(int first, int step, int count) const {
        const long last = first + static_cast<long>(step) * (count - 1L);
        if (count < 1 || (step == 0 && count > 1) || first < 0 || first >= size || last < 0 || last >= size) return {};
        return Members{start + first * stride, count == 1 ? 1 : stride * step, count, among};
    }

    // The row and the column of a member when the set is laid out `width` wide. The last row may be short.
    [[nodiscard]] Members row(int index, int width) const {
        width = std::min(width, size);
        const int first = index / width * width;
        return {start + first * stride, stride, std::min(width, size - first), among};
    }
    [[nodiscard]] Members column(int index, int width) const {
        width = std::min(width, size);
        const int first = index % width;
        const int count = (size - first - 1) / width + 1;
        return {start + first * stride, count == 1 ? 1 : stride * width, count, among};
    }
};

}  // namespace railshmem

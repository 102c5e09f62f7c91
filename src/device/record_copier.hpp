// Carries out other PEs' small puts and gets on a GPU's memory. A put's data waits in a pinned ring, so that the next
// message can be taken in while it is copied. Evenly spaced blocks of one size become one copy.
#pragma once

#include "device/gpu.hpp"

namespace railshmem {

class RecordCopier {
public:
    // Throws Error.
    explicit RecordCopier(Gpu& gpu) : ring_(gpu.allocate_pinned(ring_size)), queue_(gpu.open_queue()) {}

    // `data` is free when this returns.
    void write(std::byte* to, const std::byte* data, std::size_t size);
    // `to` is filled by the next finish.
    void read(std::byte* to, const std::byte* from, std::size_t size);

    // Starts the copy that has been kept back in case more blocks would join it.
    void start();
    void finish();

private:
    static constexpr std::size_t ring_size = 1 << 20;

    void add(const Rows& row, bool is_read);

    Holding ring_;
    std::unique_ptr<CopyQueue> queue_;
    std::size_t used_ = 0;
    Rows kept_{nullptr, nullptr, 0, 0};
    bool is_reading_ = false;
};

}  // namespace railshmem

#include "device/record_copier.hpp"

#include <cstring>

namespace railshmem {

void RecordCopier::write(std::byte* to, const std::byte* data, std::size_t size) {
    if (used_ + size > ring_size) finish();
    add({to, static_cast<std::byte*>(std::memcpy(ring_.get() + used_, data, size)), size}, false);
    used_ += size;
}

void RecordCopier::read(std::byte* to, const std::byte* from, std::size_t size) { add({to, from, size}, true); }

void RecordCopier::add(const Rows& row, bool is_read) {
    if (kept_.count > 0 && is_read == is_reading_ && row.width == kept_.width) {
        const auto count = static_cast<std::ptrdiff_t>(kept_.count);
        if (count == 1) {
            kept_.to_pitch = row.to - kept_.to;
            kept_.from_pitch = row.from - kept_.from;
        }
        if (row.to - kept_.to == count * kept_.to_pitch && row.from - kept_.from == count * kept_.from_pitch) {
            ++kept_.count;
            return;
        }
    }
    start();
    kept_ = row;
    is_reading_ = is_read;
}

void RecordCopier::start() {
    if (kept_.count > 0) queue_->start(kept_);
    kept_.count = 0;
}

void RecordCopier::finish() {
    start();
    queue_->finish();
    used_ = 0;
}

}  // namespace railshmem

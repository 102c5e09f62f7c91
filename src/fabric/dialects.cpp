#include "fabric/dialects.hpp"

namespace railshmem {
namespace {

constexpr int cuda_api_permitted = FI_OPT_XPU_TRIGGER + 1;
constexpr int shared_memory_permitted = FI_OPT_XPU_TRIGGER + 2;

constexpr std::uint64_t cxi_cached_counter = 1ULL << 32;
constexpr int cxi_request_buffer_size = -(0xccc << 16) + 12;

// The start of struct fi_cxi_dom_ops.
struct CxiDomainCalls {
    std::array<void (*)(), 2> others;
    int (*enable_hybrid_mr_desc)(fid* domain, bool enable);
};

}  // namespace

// efa pins a packet of 9 KiB for each entry, and offers thousands.
void limit_queues(Dialect dialect, fi_info& info, std::size_t queue_size) {
    if (dialect != Dialect::efa) return;
    info.tx_attr->size = std::min(info.tx_attr->size, std::max<std::size_t>(queue_size, 1024));
    info.rx_attr->size = std::min<std::size_t>(info.rx_attr->size, 2048);
}

bool tune_domain(Dialect dialect, fid_domain& domain) {
    if (dialect != Dialect::cxi) return false;
    // Six of these are pinned, by default of 12 MiB each. Our messages are small, and credits limit them.
    std::size_t size = 2 << 20;
    fi_control(&domain.fid, cxi_request_buffer_size, &size);
    // Otherwise it ignores descriptors, and looks up or pins the buffer of each transfer.
    void* calls = nullptr;
    return fi_open_ops(&domain.fid, "dom_ops_v3", 0, &calls, nullptr) == 0 &&
           static_cast<CxiDomainCalls*>(calls)->enable_hybrid_mr_desc(&domain.fid, true) == 0;
}

// A plain read of cxi's counter sends the NIC a command, and spins for the answer. A cached one is at worst a poll
// late.
std::uint64_t counter_flags(Dialect dialect) { return dialect == Dialect::cxi ? cxi_cached_counter : 0; }

bool tune_endpoint(Dialect dialect, fid_ep& endpoint, const fi_info& info) {
    if (dialect != Dialect::efa) return false;
    const auto forbid = [&](int option) {
        const bool is_permitted = false;
        return fi_setopt(&endpoint.fid, FI_OPT_ENDPOINT, option, &is_permitted, sizeof is_permitted) == 0;
    };
    forbid(shared_memory_permitted);
    return (info.caps & FI_HMEM) && !forbid(cuda_api_permitted);
}

}  // namespace railshmem

#include "profile.hpp"

#include <rdma/fabric.h>

#include <array>
#include <atomic>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <string>

namespace strict {
namespace {

constexpr int basic_registration = FI_MR_VIRT_ADDR | FI_MR_ALLOCATED | FI_MR_PROV_KEY;

// Sizes and queues are far below the hardware's, so that small tests reach them.
constexpr std::array profiles{
    Profile{.name = "cxi",
            .provider = "cxi",
            .needed_mr_mode = FI_MR_ENDPOINT | FI_MR_ALLOCATED,
            .optional_mr_mode = FI_MR_PROV_KEY,
            .orders = FI_ORDER_SAS | FI_ORDER_WAW | FI_ORDER_RMA_WAW | FI_ORDER_ATOMIC_WAW,
            .atomics = Atomics::incoherent,
            .inject_size = 192,
            .has_ip_address = false,
            .holds_for_more = true,
            .charges_for_fetches = true,
            .matches_in_hardware = true,
            .is_cxi = true,
            .reaches_devices = true},
    Profile{
        .name = "efa",
        .provider = "efa",
        .needed_mr_mode = basic_registration,
        .optional_mr_mode = FI_MR_LOCAL,
        .orders = FI_ORDER_SAS | FI_ORDER_ATOMIC_RAR | FI_ORDER_ATOMIC_RAW | FI_ORDER_ATOMIC_WAR | FI_ORDER_ATOMIC_WAW,
        .atomics = Atomics::coherent,
        .repeats_writes = true,
        .overruns = true,
        .is_efa = true,
        .never_rearms = true,
        .endpoints = 256,
        .reaches_devices = true},
    Profile{.name = "efa-direct",
            .provider = "efa",
            .fabric = "efa-direct",
            .needed_mr_mode = basic_registration | FI_MR_LOCAL,
            .mode = FI_CONTEXT2 | FI_RX_CQ_DATA,
            .send_size = 8 << 10,
            .holds_for_more = true,
            .repeats_writes = true,
            .overruns = true,
            .needs_initiator_address = true,
            .is_efa = true,
            .endpoints = 256},
    Profile{.name = "verbs",
            .provider = "ofi_rxm",
            .core = "verbs",
            .needed_mr_mode = basic_registration,
            .optional_mr_mode = FI_MR_LOCAL,
            .orders = FI_ORDER_SAS | FI_ORDER_RMA_WAW | FI_ORDER_ATOMIC_WAW,
            .atomics = Atomics::coherent,
            .region_size = UINT32_MAX,
            .acknowledges_early = true,
            .sizes_queue_by_universe = true,
            .copied_read = 64,
            .reaches_devices = true},
    Profile{.name = "harsh",
            .provider = "harsh",
            .needed_mr_mode = basic_registration | FI_MR_LOCAL | FI_MR_ENDPOINT,
            .mode = FI_CONTEXT2,
            .orders = FI_ORDER_SAS,
            .key_size = 8,
            .atomics = Atomics::incoherent,
            .transfer_size = 16 << 10,
            .queue_size = 8,
            .counters = 2,
            .regions = 64,
            .write_unit = 1,
            .repeats_writes = true,
            .overruns = true},
};

std::string_view text_of(const char* variable) {
    const char* text = std::getenv(variable);
    return text ? text : "";
}

std::uint64_t number_of(const char* variable) {
    const std::string text(text_of(variable));
    char* end = nullptr;
    const std::uint64_t number = std::strtoull(text.c_str(), &end, 10);
    require(*end == '\0', variable, " is \"", text.c_str(), "\", but it accepts a whole number");
    return number;
}

const Profile* find_profile(std::string_view name) {
    std::string names;
    for (const Profile& each : profiles) {
        if (each.name == name) return &each;
        (names += ' ') += each.name;
    }
    require(name.empty(), "FI_STRICT_PROFILE is \"", std::string(name).c_str(), "\", but it accepts one of",
            names.c_str());
    return nullptr;
}

}  // namespace

const Profile* chosen_profile() {
    static const Profile* const chosen = find_profile(text_of("FI_STRICT_PROFILE"));
    return chosen;
}

bool can_enable() {
    require(!profile().matches_in_hardware || text_of("FI_CXI_RX_MATCH_MODE") == "hybrid",
            "fi_enable: with matching in hardware alone, an incast can be fatal");
    require(!profile().is_efa || fi_version() < FI_VERSION(1, 19) || text_of("FI_EFA_ENABLE_SHM_TRANSFER").empty(),
            "fi_enable: FI_EFA_ENABLE_SHM_TRANSFER also holds for an MPI library");
    if (!profile().sizes_queue_by_universe) return true;
    require(!lacks("srq") || number_of("FI_OFI_RXM_MSG_RX_SIZE") <= 128,
            "fi_enable: each connection posts too many buffers");
    require(lacks("srq") || number_of("FI_OFI_RXM_USE_SRX") == 1,
            "fi_enable: without FI_OFI_RXM_USE_SRX, memory grows with each connection");
    const std::uint64_t universe = number_of("FI_UNIVERSE_SIZE");
    return universe > 0 && 128 * universe + number_of("FI_OFI_RXM_MSG_RX_SIZE") <= 32767;
}

bool lacks(std::string_view feature) { return text_of("FI_STRICT_LACKS") == feature; }

bool breaks(std::string_view rule) {
    static const std::string_view broken = text_of("FI_STRICT_BREAK");
    return rule == broken;
}

bool is_hidden() { return lacks("srq") && number_of("FI_OFI_RXM_USE_SRX") == 1; }

std::uint64_t next_seed() {
    static std::atomic<std::uint64_t> calls;
    return (number_of("FI_STRICT_SEED") << 24) + (number_of("PMIX_RANK") << 12) + calls++;
}

bool fails(std::string_view call) {
    static const bool here =
        text_of("FI_STRICT_FAIL_RANK").empty() || number_of("FI_STRICT_FAIL_RANK") == number_of("PMIX_RANK");
    static const std::string_view chosen = here ? text_of("FI_STRICT_FAIL") : "";
    static std::atomic<std::uint64_t> calls;
    if (call != chosen) return false;
    const std::uint64_t before = calls++;
    const std::uint64_t first = number_of("FI_STRICT_FAIL_AFTER");
    if (text_of("FI_STRICT_FAIL_ONCE").empty()) return before >= first;
    if (before == first) std::fprintf(stderr, "strict fabric: one %s fails\n", std::string(call).c_str());
    return before == first;
}

void abort_with(std::initializer_list<Part> reason) {
    std::string line = "strict fabric, rank ";
    (line += text_of("PMIX_RANK").empty() ? "0" : text_of("PMIX_RANK")) += ": ";
    for (const Part& part : reason) line += part.text ? part.text : std::to_string(part.number);
    std::fprintf(stderr, "%s\n", line.c_str());
    // Debian's libfabric brings in a library whose handler would call exit, which can deadlock inside libfabric.
    std::signal(SIGABRT, SIG_DFL);
    std::abort();
}

}  // namespace strict

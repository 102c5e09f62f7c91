// Settings, as people type them.
#include "base/settings.hpp"

#include <array>

#include "base/error.hpp"
#include "unit.hpp"

namespace {

using namespace railshmem;

Settings read(const char* first, const char* second = nullptr) {
    const std::array<const char*, 3> environment{first, second};
    return Settings::read(environment.data());
}

START_TEST(letter_case_and_spaces_do_not_matter) {
    ck_assert(read("SHMEM_OFI_TX_POLICY= Round Robin ").policy == Policy::round_robin);
    ck_assert(read("SHMEM_OFI_TX_POLICY=ROUND_ROBIN").policy == Policy::round_robin);
    ck_assert(read("SHMEM_OFI_BATCH=No").batching == Batching::off);
    ck_assert(read("SHMEM_OFI_TIMEOUT=2.5 s").timeout_seconds == 2.5);
    ck_assert((read("SHMEM_OFI_DOMAIN=ib0, eth*,").domains == std::vector<std::string>{"ib0", "eth*"}));
}

START_TEST(sizes_take_fractions_and_units) {
    ck_assert(read("SHMEM_SYMMETRIC_SIZE=1.5g").heap_size == 3U << 29);
    ck_assert(read("SHMEM_SYMMETRIC_SIZE=20 MiB").heap_size == 20 << 20);
    ck_assert(read("SHMEM_SYMMETRIC_SIZE=3.1M").heap_size == 3250586);
    ck_assert(!read("SHMEM_SYMMETRIC_SIZE=").heap_size);
}

START_TEST(the_new_name_wins_over_the_old) {
    ck_assert(read("SMA_SYMMETRIC_SIZE=1K").heap_size == 1024);
    ck_assert(read("SHMEM_SYMMETRIC_SIZE=2K", "SMA_SYMMETRIC_SIZE=1K").heap_size == 2048);
}

START_TEST(a_bad_value_names_the_variable_and_what_it_accepts) {
    std::string message;
    try {
        read("SHMEM_OFI_BATCH=maybe");
    } catch (const Error& error) {
        message = error.what();
    }
    ck_assert_str_eq(message.c_str(), "SHMEM_OFI_BATCH is \"maybe\", but it accepts auto, on, off or all.");
}

START_TEST(only_a_near_miss_gets_a_hint) {
    ck_assert(read("SHMEM_TX_POLICY=random").hints.at(0).ends_with("Did you mean SHMEM_OFI_TX_POLICY?"));
    ck_assert(read("shmem_stats=1").hints.at(0).ends_with("Did you mean SHMEM_STATS?"));
    ck_assert(read("SHMEM_TEAMS_MAX=20", "SHMEM_CC=cc").hints.empty());
}

}  // namespace

int main() {
    return run_tests("settings", {letter_case_and_spaces_do_not_matter, sizes_take_fractions_and_units,
                                  the_new_name_wins_over_the_old, a_bad_value_names_the_variable_and_what_it_accepts,
                                  only_a_near_miss_gets_a_hint});
}

// Wait and test.
#include "api/define.hpp"
#include "comm/polling.hpp"
#include "comm/wait.hpp"
#include "comm/watch.hpp"

using namespace railshmem;

namespace {

static_assert(SHMEM_CMP_EQ == static_cast<int>(Comparison::equal) &&
              SHMEM_CMP_LE == static_cast<int>(Comparison::at_most));

// Memory that is not symmetric could never be written by another PE, and a wait on it would last for ever.
template <class T>
Comparison check_arguments(const T* words, size_t count, int cmp) {
    check_block(words, times(count, sizeof(T)));
    if (count > 0) locate(words, times(count, sizeof(T)));
    if (cmp < SHMEM_CMP_EQ || cmp > SHMEM_CMP_LE)
        fail("cmp is ", cmp, ". Use one of SHMEM_CMP_EQ, NE, GT, GE, LT and LE.");
    return static_cast<Comparison>(cmp);
}

// `values` is one value for all words, or points to one for each.
template <class T, class Values>
Watch<T> watch(const T* words, size_t count, const int* status, int cmp, const Values& values, Blocking blocking) {
    const Comparison comparison = check_arguments(words, count, cmp);
    if (status) check_on_host(status);
    if constexpr (std::is_pointer_v<Values>) {
        if (count > 0) check_on_host(given(values, "cmp_values"));
        return {words, count, status, comparison, values, true, blocking};
    } else {
        return {words, count, status, comparison, &values, false, blocking};
    }
}

// Looks until `search` gives something other than `nothing`: for as long as it takes, or at most twice for a test.
template <class T, class Search>
size_t look(const Watch<T>& words, size_t nothing, const Search& search) {
    const Blocking blocking = words.blocking;
    if (blocking == Blocking::yes) refuse_in_handler();
    size_t result = search();
    const bool is_met = result != nothing || words.is_empty();
    if (blocking == Blocking::no) note_test(words.words, is_met, [&] { return words.describe(); });
    if (is_met) return send_leftovers(), result;
    if (blocking == Blocking::no) {
        let_others_proceed();
        result = search();
        if (result != nothing) poll_succeeded(words.words);
        return result;
    }
    wait_for(Waiter::program, [&] { return (result = search()) != nothing; }, [&] { return words.describe(); });
    return result;
}

template <class T>
[[gnu::noinline]] size_t all_of(const Watch<T>& words) {
    size_t unmet = 0;
    return look(words, 0, [&] { return (unmet = words.first_unmet(unmet)) == words.count; });
}

template <class T>
[[gnu::noinline]] size_t any_of(const Watch<T>& words) {
    return look(words, SIZE_MAX, [&] { return words.any(); });
}

template <class T>
[[gnu::noinline]] size_t some_of(const Watch<T>& words, size_t* indices) {
    if (!words.is_empty()) check_on_host(given(indices, "indices"));
    return look(words, 0, [&] { return words.some(indices); });
}

// Returns the value that met the condition.
template <class T>
[[gnu::noinline]] T wait_until(const T* word, int cmp, T other) {
    const Comparison comparison = check_arguments(word, 1, cmp);
    refuse_in_handler();
    T value{};
    const auto is_met = [&](T loaded) { return compare(value = loaded, comparison, other); };
    wait_for(
        Waiter::program, [&] { return load_observed(word, Blocking::yes, is_met); },
        [&] { return describe_condition(word, comparison, other); });
    return value;
}

template <class Result, Blocking blocking>
constexpr auto all = [](auto* words, size_t count, const int* status, int cmp, auto values) {
    return static_cast<Result>(all_of(watch(words, count, status, cmp, values, blocking)));
};
template <Blocking blocking>
constexpr auto any = [](auto* words, size_t count, const int* status, int cmp, auto values) {
    return any_of(watch(words, count, status, cmp, values, blocking));
};
template <Blocking blocking>
constexpr auto some = [](auto* words, size_t count, size_t* indices, const int* status, int cmp, auto values) {
    return some_of(watch(words, count, status, cmp, values, blocking), indices);
};

constexpr auto do_wait_until_all = all<void, Blocking::yes>, do_wait_until_all_vector = do_wait_until_all;
constexpr auto do_wait_until_any = any<Blocking::yes>, do_wait_until_any_vector = do_wait_until_any;
constexpr auto do_wait_until_some = some<Blocking::yes>, do_wait_until_some_vector = do_wait_until_some;
constexpr auto do_test_all = all<int, Blocking::no>, do_test_all_vector = do_test_all;
constexpr auto do_test_any = any<Blocking::no>, do_test_any_vector = do_test_any;
constexpr auto do_test_some = some<Blocking::no>, do_test_some_vector = do_test_some;

constexpr auto do_test = [](auto* word, int cmp, auto value) { return do_test_all(word, 1, nullptr, cmp, value); };
constexpr auto do_wait_until = [](auto* word, int cmp, auto value) { wait_until(word, cmp, value); };
constexpr auto do_wait = [](auto* word, auto value) { wait_until(word, SHMEM_CMP_NE, value); };
constexpr auto do_signal_wait_until = wait_until<uint64_t>;

}  // namespace

RAILSHMEM_WAIT_TYPES(RAILSHMEM_TYPED, RAILSHMEM_WAIT_AND_TEST, FORWARD, shmem)
RAILSHMEM_ACTIVE_SET_INTEGER_TYPES(RAILSHMEM_TYPED, RAILSHMEM_OLD_WAIT, FORWARD, shmem)
FORWARD(shmem, , _wait, void, long*, long)
FORWARD(shmem, , _wait_until, void, long*, int, long)
FORWARD(shmem, , _signal_wait_until, uint64_t, uint64_t*, int, uint64_t)

// Programs poll with it, so it makes progress as a test does.
ROUTINE(uint64_t, shmem_signal_fetch, (const uint64_t* signal)) {
    ENTER();
    locate(signal, sizeof *signal);
    check_block(signal, sizeof *signal);
    let_others_proceed();
    uint64_t value = 0;
    load_observed(signal, Blocking::no, [&](uint64_t loaded) { return value = loaded, true; });
    return note_atomic<AtomicOp::read>(signal, value, uint64_t{}, uint64_t{}, routes.me);
}

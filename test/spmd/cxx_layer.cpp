// The generic names on std::complex and std::byte, and shmemx.hpp.
#include <array>
#include <complex>
#include <shmemx.hpp>
#include <span>
#include <vector>

extern "C" {
#include "suite.h"
}

namespace {

template <class T>
using Symmetric = std::vector<T, shmemx::allocator<T>>;

template <class T, class Make>
void check_transfers(Make make) {
    const auto count = static_cast<std::size_t>(pes);
    Symmetric<T> data(6 + count);
    const std::array own{make(me), make(me + 1)};
    const shmemx::context context;
    shmem_barrier_all();
    shmem_put(data.data(), own.data(), 2, next_pe);
    shmem_iput(context, &data[2], own.data(), 2, 1, 2, next_pe);
    shmem_p(&data[3], own[1], next_pe);
    shmem_ctx_quiet(context);
    shmem_barrier_all();
    CHECK(data[1] == make(previous_pe + 1) && data[3] == data[1] && data[4] == data[1] && data[5] == T{});
    CHECK(shmem_g(&data[2], next_pe) == own[0]);
    shmemx::request request;
    shmemx_fcollect_nb(SHMEM_TEAM_WORLD, &data[6], data.data(), 1, request.out());
    while (!request.is_done()) continue;
    CHECK(data.back() == make((2 * pes - 2) % pes));
}

template <class Real>
void check_complex() {
    using Complex = std::complex<Real>;
    check_transfers<Complex>([](int n) { return Complex(Real(n) / 3, Real(-n)); });
    Symmetric<Complex> values(2, Complex(0, 1));
    shmem_sum_reduce(SHMEM_TEAM_WORLD, values.data(), values.data(), 1);
    shmem_prod_reduce(SHMEM_TEAM_WORLD, &values[1], &values[1], 1);
    const std::array<Complex, 4> powers{{{1, 0}, {0, 1}, {-1, 0}, {0, -1}}};
    CHECK(values[0] == Complex(0, Real(pes)) && values[1] == powers[static_cast<std::size_t>(pes) % 4]);
}

struct alignas(128) Peak {
    Peak(int value, int pe) : height(value), owner(pe) {}

    int height;
    int owner;
};

void check_objects() {
    Symmetric<Peak> peaks(3, Peak(me / 2, me));
    const std::vector own{Peak(1, me), Peak(2, me)};
    shmem_barrier_all();
    shmemx::put(&peaks[1], std::span(own).first(1), next_pe);
    shmemx::p(&peaks[2], own[1], next_pe);
    shmem_barrier_all();
    std::vector back(2, Peak(0, 0));
    shmemx::get(std::span(back), &peaks[1], next_pe);
    CHECK(back[0].height == 1 && back[1].owner == me && shmemx::g(&peaks[2], next_pe).height == 2);

    shmemx::team first(SHMEM_TEAM_WORLD, pes - 1, -1, pes);
    const shmemx::team reversed = std::move(first);
    CHECK(reversed.my_pe() == pes - 1 - me && bool(shmemx::team(reversed, 0, 1, 1)) == (me == pes - 1));
    shmemx::reduce(reversed, peaks.data(), peaks.data(), 1, [](const Peak& a, const Peak& b) {
        CHECK(reinterpret_cast<std::uintptr_t>(&a) % 128 == 0 && reinterpret_cast<std::uintptr_t>(&b) % 128 == 0);
        return b.height > a.height ? b : a;
    });
    CHECK(peaks[0].owner == pes - 1);
}

void check_mailbox() {
    Symmetric<Peak> places(1, Peak(0, 0));
    Symmetric<std::uint64_t> signal(1, 0);
    const std::vector own{Peak(7, me)};
    shmem_barrier_all();
    int total = 0;
    shmemx::mailbox<int> sums([&](int more) { total += more; });
    shmemx::mailbox<Peak> first(SHMEM_TEAM_WORLD, [&](const Peak& peak, int source) {
        CHECK(reinterpret_cast<std::uintptr_t>(&peak) % 128 == 0 && peak.owner == source);
        sums.send(peak.height, source);
        if (peak.height == 1) shmemx::put_signal_nbi(places.data(), own, signal.data(), 1, SHMEM_SIGNAL_SET, source);
    });
    shmemx::mailbox<Peak> peaks = std::move(first);
    for (int height = 1; height <= 1000; ++height) peaks.send(Peak(height, me), next_pe);
    peaks.drain();
    shmem_signal_wait_until(signal.data(), SHMEM_CMP_EQ, 1);
    CHECK(total == 500500 && sums.poll() == 0 && places[0].owner == next_pe);
    shmem_barrier_all();
}

}  // namespace

void test_cxx_layer() {
    check_complex<float>();
    check_complex<double>();
    check_transfers<std::byte>([](int n) { return static_cast<std::byte>(n); });
    Symmetric<std::byte> bits(1, std::byte{1} << me % 8);
    shmem_or_reduce(SHMEM_TEAM_WORLD, bits.data(), bits.data(), 1);
    CHECK(std::to_integer<int>(bits[0]) == (1 << std::min(pes, 8)) - 1);
    check_objects();
    check_mailbox();
}

// Pipelined conjugate gradients for a chain of springs, whose matrix has -1, 3, -1 on its diagonals. Each step has one
// reduction, which travels while the matrix is applied.
//
//     oshc++ -O2 solver.cpp -o solver && oshrun -n 4 ./solver
#include <cmath>
#include <cstdio>
#include <shmemx.hpp>
#include <vector>

namespace {

constexpr std::size_t rows = 10000;  // of each PE

using Vector = std::vector<double>;
template <class T>
using Symmetric = std::vector<T, shmemx::allocator<T>>;

class Matrix {
public:
    Matrix() { shmem_barrier_all(); }  // No neighbour may write before the constructors have.

    // A neighbour may be one product ahead, so even and odd ones each have their own ghosts and their own signal.
    void apply(const Vector& x, Vector& y) {
        const int me = shmem_my_pe();
        const int pes = shmem_n_pes();
        double* ghosts = &ghosts_[products_ % 2 * 2];
        std::uint64_t* signal = &signals_[products_ % 2];
        if (me > 0) shmem_put_signal(&ghosts[1], &x.front(), 1, signal, 1, SHMEM_SIGNAL_ADD, me - 1);
        if (me + 1 < pes) shmem_put_signal(&ghosts[0], &x.back(), 1, signal, 1, SHMEM_SIGNAL_ADD, me + 1);
        for (std::size_t i = 1; i + 1 < rows; ++i) y[i] = 3 * x[i] - x[i - 1] - x[i + 1];
        const std::uint64_t neighbours = (me > 0 ? 1U : 0U) + (me + 1 < pes ? 1U : 0U);
        shmem_signal_wait_until(signal, SHMEM_CMP_GE, neighbours * (products_++ / 2 + 1));
        y.front() = 3 * x.front() - ghosts[0] - x[1];
        y.back() = 3 * x.back() - x[rows - 2] - ghosts[1];
    }

private:
    Symmetric<double> ghosts_ = Symmetric<double>(4);
    Symmetric<std::uint64_t> signals_ = Symmetric<std::uint64_t>(2);
    std::uint64_t products_ = 0;
};

// Solves A x = r from x = 0, and returns the number of steps. Throughout, w = A r, s = A p and z = A s.
int solve(Matrix& matrix, Vector r, Vector& x) {
    Vector w(rows), q(rows), p(rows), s(rows), z(rows);
    Symmetric<double> dots(2);
    double alpha = 0, last_norm = 0;
    matrix.apply(r, w);
    for (int step = 0;; ++step) {
        dots[0] = dots[1] = 0;
        for (std::size_t i = 0; i < rows; ++i) dots[0] += r[i] * r[i], dots[1] += w[i] * r[i];
        shmemx::request request;
        shmemx_sum_reduce_nb(SHMEM_TEAM_WORLD, dots.data(), dots.data(), 2, request.out());
        matrix.apply(w, q);
        request.wait();

        const double norm = dots[0];
        if (norm < 1e-16 || step == 200) return step;
        const double beta = step == 0 ? 0 : norm / last_norm;
        alpha = norm / (step == 0 ? dots[1] : dots[1] - beta * norm / alpha);
        last_norm = norm;
        for (std::size_t i = 0; i < rows; ++i) {
            z[i] = q[i] + beta * z[i], s[i] = w[i] + beta * s[i], p[i] = r[i] + beta * p[i];
            x[i] += alpha * p[i], r[i] -= alpha * s[i], w[i] -= alpha * z[i];
        }
    }
}

struct Error {
    double size;
    std::size_t row;
};

}  // namespace

int main() {
    shmem_init();
    const std::size_t first = rows * static_cast<std::size_t>(shmem_my_pe());
    Matrix matrix;
    Vector truth(rows), forces(rows), x(rows);
    for (std::size_t i = 0; i < rows; ++i) truth[i] = std::sin(1e-3 * std::pow(static_cast<double>(first + i), 2));
    matrix.apply(truth, forces);
    const int steps = solve(matrix, forces, x);

    static Error worst;
    for (std::size_t i = 0; i < rows; ++i)
        if (const double size = std::abs(x[i] - truth[i]); !(size <= worst.size)) worst = {size, first + i};
    shmemx::reduce(SHMEM_TEAM_WORLD, &worst, &worst, 1, [](Error a, Error b) { return b.size <= a.size ? a : b; });
    const bool is_solved = worst.size < 1e-7;
    if (first == 0)
        std::printf("%s in %d steps; the largest error is %.1e, in row %zu\n", is_solved ? "solved" : "failed", steps,
                    worst.size, worst.row);
    shmem_finalize();
    return is_solved ? 0 : 1;
}

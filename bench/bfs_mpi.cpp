// The search of examples/bfs.cpp on MPI_Alltoallv, for comparison. Build it with mpicxx.
//
//   bfs_mpi LOG2_VERTICES
#define OMPI_SKIP_MPICXX
#include <mpi.h>

#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <numeric>
#include <utility>
#include <vector>

namespace {

using Vertex = std::uint32_t;
constexpr Vertex degree = 16;

Vertex me, ranks, vertices;

Vertex neighbour(Vertex vertex, Vertex n) {
    std::uint64_t bits = (std::uint64_t{vertex} * degree + n + 1) * 0x9e3779b97f4a7c15U;
    bits = (bits ^ bits >> 32) * 0xd6e8feb86659fd93U;
    return static_cast<Vertex>(bits >> 32) & (vertices - 1);
}

// The buffers keep their memory from one search to the next. Returns the number of vertices reached.
long search(Vertex root, double& seconds) {
    static std::vector<std::vector<Vertex>> outgoing(ranks);
    static std::vector<Vertex> packed, incoming;
    std::vector<int> levels(vertices / ranks + 1, -1), counts(ranks), offsets(ranks), received(ranks), places(ranks);
    std::vector<bool> is_seen(levels.size());
    std::vector<Vertex> frontier;
    long reached = 0;
    MPI_Barrier(MPI_COMM_WORLD);
    seconds = MPI_Wtime();
    if (me == 0) outgoing[root % ranks].push_back(root / ranks);
    for (int level = 0;; ++level) {
        packed.clear();
        for (Vertex rank = 0; rank < ranks; ++rank) {
            counts[rank] = static_cast<int>(outgoing[rank].size());
            offsets[rank] = static_cast<int>(packed.size());
            packed.insert(packed.end(), outgoing[rank].begin(), outgoing[rank].end());
            outgoing[rank].clear();
        }
        MPI_Alltoall(counts.data(), 1, MPI_INT, received.data(), 1, MPI_INT, MPI_COMM_WORLD);
        std::exclusive_scan(received.begin(), received.end(), places.begin(), 0);
        incoming.resize(static_cast<std::size_t>(places.back()) + static_cast<std::size_t>(received.back()));
        MPI_Alltoallv(packed.data(), counts.data(), offsets.data(), MPI_UINT32_T, incoming.data(), received.data(),
                      places.data(), MPI_UINT32_T, MPI_COMM_WORLD);
        frontier.clear();
        for (const Vertex index : incoming)
            if (!is_seen[index]) is_seen[index] = true, levels[index] = level, frontier.push_back(index);
        auto found = static_cast<long>(frontier.size());
        MPI_Allreduce(MPI_IN_PLACE, &found, 1, MPI_LONG, MPI_SUM, MPI_COMM_WORLD);
        if (found == 0) break;
        reached += found;
        for (const Vertex index : frontier)
            for (Vertex n = 0; n < degree; ++n) {
                const Vertex other = neighbour(index * ranks + me, n);
                outgoing[other % ranks].push_back(other / ranks);
            }
    }
    seconds = MPI_Wtime() - seconds;
    return reached;
}

}  // namespace

int main(int count, char** words) {
    const int scale = count > 1 ? std::atoi(words[1]) : 0;
    if (scale < 1 || scale > 26) return std::fputs("Usage: bfs_mpi LOG2_VERTICES, from 1 to 26\n", stderr), 2;
    int rank = 0;
    int size = 0;
    MPI_Init(&count, &words);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    me = static_cast<Vertex>(rank), ranks = static_cast<Vertex>(size), vertices = 1U << scale;
    double seconds = 0;
    search(0, seconds);
    const long reached = search(1, seconds);
    if (me == 0) std::printf("reached %ld of %u vertices in %.4f s\n", reached, vertices, seconds);
    MPI_Finalize();
}

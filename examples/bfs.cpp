// A breadth-first search of a random graph, on a mailbox. Vertex v lies on PE v % pes.
//
//   bfs [LOG2_VERTICES]
#include <cstdio>
#include <cstdlib>
#include <shmemx.hpp>
#include <vector>

namespace {

using Vertex = std::uint32_t;
using Levels = std::vector<int>;  // of this PE's vertices; -1 for one that is not reached
constexpr Vertex degree = 16;

Vertex me, pes, vertices;

Vertex neighbour(Vertex vertex, Vertex n) {
    std::uint64_t bits = (std::uint64_t{vertex} * degree + n + 1) * 0x9e3779b97f4a7c15U;
    bits = (bits ^ bits >> 32) * 0xd6e8feb86659fd93U;
    return static_cast<Vertex>(bits >> 32) & (vertices - 1);
}

long sum_over_pes(long mine) {
    static long part, total;
    part = mine;
    shmem_sum_reduce(SHMEM_TEAM_WORLD, &total, &part, 1);
    return total;
}

// Its mailbox stays open from one search to the next.
class Search {
public:
    const Levels& from(Vertex root) {
        levels_.assign(vertices / pes + 1, -1);
        is_seen_.assign(levels_.size(), false);
        level_ = 0;
        if (me == 0) visits_.send(root / pes, static_cast<int>(root % pes));
        for (visits_.drain(); sum_over_pes(static_cast<long>(next_.size())) > 0; visits_.drain()) {
            ++level_;
            frontier_.swap(next_);
            next_.clear();
            for (const Vertex index : frontier_)
                for (Vertex n = 0; n < degree; ++n) {
                    const Vertex other = neighbour(index * pes + me, n);
                    visits_.send(other / pes, static_cast<int>(other % pes));
                }
        }
        return levels_;
    }

private:
    Levels levels_;
    std::vector<bool> is_seen_;
    std::vector<Vertex> frontier_, next_;
    int level_ = 0;
    shmemx::mailbox<Vertex> visits_{[this](Vertex index) {
        if (is_seen_[index]) return;
        is_seen_[index] = true;
        levels_[index] = level_;
        next_.push_back(index);
    }};
};

// No edge may skip a level, and each vertex but the root needs one from the level before.
long count_mistakes(const Levels& levels, Vertex root) {
    struct Edge {
        Vertex index;
        int level;  // of its start
    };
    long mistakes = 0;
    std::vector<bool> has_parent(levels.size());
    shmemx::mailbox<Edge> edges([&](Edge edge) {
        mistakes += levels[edge.index] < 0 || levels[edge.index] > edge.level + 1;
        if (levels[edge.index] == edge.level + 1) has_parent[edge.index] = true;
    });
    if (me == 0) edges.send({root / pes, -1}, static_cast<int>(root % pes));
    for (Vertex index = 0; index < levels.size(); ++index)
        for (Vertex n = 0; n < degree && levels[index] >= 0; ++n) {
            const Vertex other = neighbour(index * pes + me, n);
            edges.send({other / pes, levels[index]}, static_cast<int>(other % pes));
        }
    edges.drain();
    for (Vertex index = 0; index < levels.size(); ++index) mistakes += levels[index] >= 0 && !has_parent[index];
    return sum_over_pes(mistakes);
}

}  // namespace

int main(int count, char** words) {
    const int scale = count > 1 ? std::atoi(words[1]) : 16;
    if (scale < 1 || scale > 30) return std::fputs("Usage: bfs [LOG2_VERTICES], from 1 to 30\n", stderr), 2;
    shmem_init();
    me = static_cast<Vertex>(shmem_my_pe()), pes = static_cast<Vertex>(shmem_n_pes()), vertices = 1U << scale;
    Search search;
    search.from(0);  // The first makes the connections.
    const double start = shmemx_wtime();
    const Levels& levels = search.from(1);
    const double seconds = shmemx_wtime() - start;
    long reached = 0;
    for (const int level : levels) reached += level >= 0;
    reached = sum_over_pes(reached);
    const long mistakes = count_mistakes(levels, 1);
    if (me == 0)
        std::printf("reached %ld of %u vertices in %.4f s, with %ld mistakes\n", reached, vertices, seconds, mistakes);
    shmem_finalize();
    return mistakes != 0;
}

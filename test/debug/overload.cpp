// The line is the program's, and not that of the header's overload or class.
#include <shmemx.hpp>
#include <vector>

namespace solver {
[[gnu::noinline]] void send(long* word, char how) {
    if (how == 'x') shmemx_atomic_min(word, 1L, 99);                                 // extension
    if (how == 'c') (void)shmemx::context(reinterpret_cast<shmem_team_t>(word), 0);  // class
    if (how == 'v') std::vector<long, shmemx::allocator<long>>(1).clear();           // container
    shmem_p(word, 1L, 99);                                                           // overload
    shmem_quiet();
}
}  // namespace solver

int main(int count, char** words) {
    static long word;
    const char how = count > 1 ? words[1][0] : ' ';
    if (how != 'v') shmem_init();
    solver::send(&word, how);
}

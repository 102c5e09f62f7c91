// The line is the program's, and not that of the header's overload.
#include <shmem.h>

namespace solver {
[[gnu::noinline]] void send(long* word) {
    shmem_p(word, 1L, 99);  // overload
    shmem_quiet();
}
}  // namespace solver

int main() {
    static long word;
    shmem_init();
    solver::send(&word);
}

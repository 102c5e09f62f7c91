// mpi_orders FIRST_TO_START FIRST_TO_END, each mpi or shmem. Each library is used at every stage of the other.
#include <mpi.h>
#include <shmem.h>
#include <stdio.h>
#include <string.h>

static int wrong;

static void use_mpi(void) {
    int one = 1, sum = 0, size = 0;
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    MPI_Allreduce(&one, &sum, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
    wrong += size < 2 || sum != size;
}

static void use_shmem(void) {
    int* arrived = shmem_calloc(1, sizeof(int));
    for (int pe = 0; pe < shmem_n_pes(); ++pe) shmem_atomic_inc(arrived, pe);
    shmem_barrier_all();
    wrong += shmem_n_pes() < 2 || *arrived != shmem_n_pes();
    shmem_free(arrived);
}

static void start_mpi(void) { MPI_Init(NULL, NULL); }
static void end_mpi(void) { MPI_Finalize(); }

static const struct {
    void (*start)(void), (*use)(void), (*end)(void);
} libraries[] = {{start_mpi, use_mpi, end_mpi}, {shmem_init, use_shmem, shmem_finalize}};

int main(int argc, char** argv) {
    if (argc != 3) return 2;
    const int starts = strcmp(argv[1], "shmem") == 0, ends = strcmp(argv[2], "shmem") == 0;

    libraries[starts].start();
    libraries[starts].use();
    libraries[!starts].start();
    use_mpi();
    use_shmem();
    libraries[ends].end();
    libraries[!ends].use();
    libraries[!ends].end();

    if (!wrong) puts("both worked");
    return wrong;
}

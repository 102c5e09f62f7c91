// MPI and OpenSHMEM in one program. They can be started, and ended, in either order.
//
//   SHMEM_CC=mpicc oshcc -o with_mpi with_mpi.c && oshrun -n 4 ./with_mpi
#include <mpi.h>
#include <shmem.h>
#include <stdio.h>

static int rank_of_previous;

int main(int argc, char** argv) {
    MPI_Init(&argc, &argv);
    shmem_init();
    const int me = shmem_my_pe(), pes = shmem_n_pes();

    // Neither standard promises that a rank equals the PE's number. In this communicator it does.
    MPI_Comm by_pe;
    MPI_Comm_split(MPI_COMM_WORLD, 0, me, &by_pe);
    int rank, sum;
    MPI_Comm_rank(by_pe, &rank);

    shmem_p(&rank_of_previous, rank, (me + 1) % pes);
    shmem_barrier_all();  // MPI_Barrier would not complete the put.
    MPI_Allreduce(&rank_of_previous, &sum, 1, MPI_INT, MPI_SUM, by_pe);
    printf("PE %d heard from rank %d, and the ranks add up to %d\n", me, rank_of_previous, sum);

    MPI_Comm_free(&by_pe);
    shmem_finalize();
    MPI_Finalize();
    return rank_of_previous != (me + pes - 1) % pes || sum != pes * (pes - 1) / 2;
}

// Two OpenSHMEM jobs inside one MPI job: the even ranks, and the odd ones. Any launcher of that MPI will do.
//
//   SHMEM_CC=mpicc oshcc -o init_with_mpi init_with_mpi.c && mpirun -n 4 ./init_with_mpi
#include <mpi.h>
#include <shmemx.h>
#include <stdio.h>

static int gather(const void* mine, void* all, size_t bytes, void* communicator) {
    return MPI_Allgather(mine, (int)bytes, MPI_BYTE, all, (int)bytes, MPI_BYTE, *(MPI_Comm*)communicator);
}

int main(int argc, char** argv) {
    MPI_Init(&argc, &argv);
    int rank, pe, pes;
    MPI_Comm half;
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_split(MPI_COMM_WORLD, rank % 2, rank, &half);
    MPI_Comm_rank(half, &pe);
    MPI_Comm_size(half, &pes);
    if (shmemx_init_with(pe, pes, gather, (void*)&half) != 0) MPI_Abort(MPI_COMM_WORLD, 1);
    MPI_Comm_free(&half);  // The gather is not called again.

    int* previous = shmem_malloc(sizeof *previous);
    shmem_p(previous, rank, (pe + 1) % pes);
    shmem_barrier_all();
    printf("rank %d is PE %d of %d, and heard from rank %d\n", rank, shmem_my_pe(), shmem_n_pes(), *previous);
    const int is_wrong = *previous != rank % 2 + 2 * ((pe + pes - 1) % pes);

    shmem_finalize();
    MPI_Finalize();
    return is_wrong;
}

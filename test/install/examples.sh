# shellcheck shell=bash
# run_examples WHERE LAUNCH...: runs each example as a job of four PEs. They check their own results.
run_examples() {
  local where=$1 example
  shift
  for example in "hello:PE 3 of 4" "put_get:PE 0 got 1000 numbers from PE 3" "atomics:add up to 332833500" \
    "signals:PE 3 consumed 100" "teams:PE 3 is at .1, 1.*adds up to 4" "threads:1600 in 64 of" "rails:arrived intact" \
    "failover:arrived intact" "solver:^solved in" "bfs:of 65536 vertices .* with 0 mistakes"; do
    ends "${example%%:*} $where" 0 "${example#*:}" "$@" "examples/${example%%:*}"
  done
}

# try_orders WHERE PROGRAM LAUNCH...: mpi_orders.c, in each order.
try_orders() {
  local start end
  for start in mpi shmem; do
    for end in mpi shmem; do ends "$1: $start starts first, $end ends first" 0 "both worked" "${@:3}" "$2" $start $end; done
  done
}

# with_mpi SOURCE PROGRAM [mpich]: builds a program that also uses Debian's Open MPI, or its MPICH.
with_mpi() {
  # shellcheck disable=SC2086
  "mpicc.${3:-openmpi}" $SANITIZER_FLAGS -I"$SOURCE/mpp" -o "$2" "$SOURCE/$1" -L.libs -Wl,-rpath,"$BUILD/.libs" -lrailshmem
}
# MPI's own traffic keeps to the management network, and it does not spend seconds looking for other hardware.
export OMPI_MCA_pml=ob1 OMPI_MCA_btl=self,tcp OMPI_MCA_btl_tcp_if_include=mgmt
# Debian's MPICH can hang in MPI_Finalize on UCX's TCP, with or without us.
export UCX_TLS=self,sysv

"""Calls through ctypes, from lines that the profiler has to tell apart."""

import ctypes

ctypes.CDLL("librailshmem.so", ctypes.RTLD_GLOBAL)
shmem = ctypes.CDLL(None)


def step():
    shmem.shmem_barrier_all()  # inner


shmem.shmem_init()
for _ in range(3):
    step()
shmem.shmem_barrier_all()  # outer
shmem.shmem_finalize()

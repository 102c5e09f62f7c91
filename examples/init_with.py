#!/usr/bin/env python3
"""OpenSHMEM in processes that Python has started.

    LD_LIBRARY_PATH=PREFIX/lib python3 init_with.py                  four processes, by multiprocessing
    LD_LIBRARY_PATH=PREFIX/lib torchrun --nproc-per-node 4 init_with.py
"""

import ctypes
import multiprocessing
import os
import sys
from collections.abc import Callable
from multiprocessing.connection import Connection

Gather = ctypes.CFUNCTYPE(ctypes.c_int, ctypes.c_void_p, ctypes.c_void_p, ctypes.c_size_t, ctypes.c_void_p)


def run(pe: int, pes: int, all_gather: Callable[[bytes], list[bytes]]) -> None:
    def gather(mine: int, everyone: int, size: int, _argument: int) -> int:
        try:
            ctypes.memmove(everyone, b"".join(all_gather(ctypes.string_at(mine, size))), size * pes)
        except Exception as error:  # ctypes would swallow it, and return any number
            print(error, file=sys.stderr)
            return 1
        return 0

    ctypes.CDLL("librailshmem.so", ctypes.RTLD_GLOBAL)
    shmem = ctypes.CDLL(None)  # so that a preloaded profiler sees the calls
    if shmem.shmemx_init_with(pe, pes, Gather(gather), None) != 0:
        sys.exit(1)
    shmem.shmem_malloc.restype = ctypes.POINTER(ctypes.c_int)
    word = shmem.shmem_malloc(ctypes.c_size_t(4))
    shmem.shmem_int_p(word, pe, (pe + 1) % pes)
    shmem.shmem_barrier_all()
    found = word[0]
    sys.stdout.write(f"PE {pe} of {pes} has the number of PE {found}\n")
    shmem.shmem_finalize()
    sys.exit(found != (pe - 1) % pes)


def under_torchrun() -> None:
    import torch.distributed as dist  # type: ignore[import]

    def all_gather(mine: bytes) -> list[bytes]:
        parts = [b""] * dist.get_world_size()
        dist.all_gather_object(parts, mine)
        return parts

    dist.init_process_group("gloo")
    try:
        run(dist.get_rank(), dist.get_world_size(), all_gather)
    finally:
        dist.destroy_process_group()


def worker(pe: int, pes: int, parent: Connection) -> None:
    def all_gather(mine: bytes) -> list[bytes]:
        parent.send(mine)
        return list(parent.recv())

    run(pe, pes, all_gather)


def under_multiprocessing(pes: int) -> None:
    spawn = multiprocessing.get_context("spawn")
    pipes, workers = [], []
    for pe in range(pes):
        ours, theirs = spawn.Pipe()
        pipes.append(ours)
        workers.append(spawn.Process(target=worker, args=(pe, pes, theirs)))
        workers[-1].start()
        theirs.close()
    try:
        while True:
            parts = [pipe.recv() for pipe in pipes]
            for pipe in pipes:
                pipe.send(parts)
    except EOFError:  # A worker has ended, so no gather can follow.
        for pipe in pipes:
            pipe.close()
    for process in workers:
        process.join()
    sys.exit(any(process.exitcode for process in workers))


if __name__ == "__main__":
    if "TORCHELASTIC_RUN_ID" in os.environ:
        under_torchrun()
    else:
        under_multiprocessing(4)

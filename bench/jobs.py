"""Builds a program with any OpenSHMEM installation, and runs it in a private cluster."""

import os
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

HERE = Path(__file__).resolve().parent
CLUSTER = HERE.parent / "scripts" / "cluster"


@dataclass(frozen=True)
class Scenario:
    hosts: int
    pes: int
    rates: str = "max"
    cases: tuple[str, ...] = ()
    untidy: tuple[str, ...] = ()  # what scripts/rails does to the network; no NIC filter is then set


def build(prefix: Path, sources: str, program: str) -> None:
    """`sources` is a shell pattern."""
    compile_line = [str(prefix / "bin/oshcc"), "-O2", "-w", "-pthread", *map(str, HERE.glob(sources)), "-o", program]
    subprocess.run(compile_line, check=True, env={**os.environ, "OSHMEM_CC": "gcc"})


def launch_command(prefix: Path, scenario: Scenario, settings: list[str], wrapper: tuple[str, ...] = ()) -> list[str]:
    """Each library gets every rail and the fastest settings known for it."""
    rails = [f"rail{i}" for i in range(scenario.rates.count(",") + 1)]
    settings = ["SHMEM_SYMMETRIC_SIZE=128M", *settings]
    command = ["/usr/bin/mpirun.openmpi"]
    if (prefix / "bin/oshmem_info").exists():
        command = [str(prefix / "bin/oshrun")]
        if prefix == Path("/usr"):
            command += ["--mca", "memory", "^patcher"]  # Debian's build crashes at exit without this
        if scenario.hosts > 1:
            command += ["--mca", "btl_tcp_if_include", ",".join(rails)]
            settings += ["UCX_TLS=tcp,self", f"UCX_NET_DEVICES={','.join(rails)}", "UCX_WARN_UNUSED_ENV_VARS=n"]
            settings += [f"UCX_MAX_{kind}_RAILS={len(rails)}" for kind in ("RMA", "RNDV", "EAGER")]
    else:
        if scenario.hosts > 1 and not scenario.untidy:
            settings += ["SHMEM_OFI_DOMAIN=rail*"]
        if (prefix / "lib/pkgconfig/sandia-openshmem.pc").exists():
            settings += ["SHMEM_OFI_PROVIDER=" + ("net;ofi_rxm" if scenario.hosts > 1 else "shm")]
    if scenario.hosts > 1:
        command += ["--host", ",".join(f"host{i}:{scenario.pes // scenario.hosts}" for i in range(scenario.hosts))]
    else:
        command += ["--oversubscribe"]
    for setting in settings:
        command += ["-x", setting]
    cluster = [str(CLUSTER), "-H", str(scenario.hosts), "-r", scenario.rates, "--", "timeout", "-k", "5", "180"]
    for change in scenario.untidy:
        cluster += ["sh", "-c", '"$0" untidy "$1" && shift && exec "$@"', str(CLUSTER.with_name("rails")), change]
    return [*cluster, *wrapper, *command, "-n", str(scenario.pes)]


def output_of(prefix: Path, command: list[str]) -> list[str]:
    run = subprocess.run(command, capture_output=True, text=True, stdin=subprocess.DEVNULL)
    if run.returncode != 0:
        sys.exit(f"{run.stdout}{run.stderr}{prefix} ended with status {run.returncode}")
    return run.stdout.splitlines()


def figures(prefix: Path, command: list[str]) -> dict[tuple[str, str], float]:
    """Runs a job that prints lines of "case value unit", and returns the values by case and unit."""
    return {(case, unit): float(value) for case, value, unit in map(str.split, output_of(prefix, command))}

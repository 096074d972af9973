"""Draws the jobs of one round."""

import random
from dataclasses import dataclass
from typing import Sequence

from .limits import LIMITS
from .ports import STEP_PORTS

_ARRAYS = 12
_SINGLES = 6
_NARROW = (
    "-n1", "-n2 --mem=1000", "-c3", "-n4 --mem-per-cpu=500", "-n2 -c2 -m cyclic:block",
    "-n2 --hint=nomultithread", "-n4 --ntasks-per-socket=2", "-N1 -n4 --overcommit",
    "--gres=gpu:1", "--gpus=new:1 --cpus-per-gpu=2", "--gpus=1 --mem-per-gpu=2000",
    "-n2 --gpus-per-task=1 --gres-flags=enforce-binding", "--gpus=old:1,new:1",
    "--gpus-per-node=1 --ntasks-per-gpu=2", "-n1 -L solver", "--gres=seat:2",
    "--gres=seat:b:1,fabric:1")
_WIDE = (
    "-N2 --ntasks-per-node=2", "-N3 -n6 -m plane=2", "-N1-3 -n6", "--exclusive", "-N2 --mem=0",
    "-N2 --contiguous", "-N2 --gres=gpu:1", "--gpus=6", "-n4 --spread-job --exclusive=user",
    "-N1 --sockets-per-node=2 --gpus-per-socket=1", "-N2 --gres=seat:1")
_ONLY_REAL = ("--gres=shard:3", "-n2 -p shared", "-N2 -p shared", "-n1 -p real,shared")
_SCRIPTS = ("true", "sleep 2", "srun true", "exit 1", "sleep 600", "sleep 600", "srun sleep 600")
_WITH_STEP_MANAGER = ("-n2", "-N2 --ntasks-per-node=2", "-N2 -n5", "-G1 --ntasks-per-gpu=2", "-c2")
_STEP_WITH_PORTS = f"srun printenv SLURM_STEP_RESV_PORTS >>{STEP_PORTS}"

# The options, how many jobs, and their script.
_Draw = tuple[str, int, str]


@dataclass(frozen=True)
class Submission:
    name: str
    options: str
    jobs: int = 1
    script: str = "sleep 600"

    @property
    def command(self) -> str:
        """Prints the name if Slurm takes the job."""
        array = f"--array=1-{self.jobs}" if self.jobs > 1 else ""
        return (f"sbatch --quiet --output=/dev/null -J {self.name} {array} {self.options} "
                f"--wrap='{self.script}' && echo {self.name}")


def _draw_step_managers(rng: random.Random) -> list[_Draw]:
    script = _STEP_WITH_PORTS + rng.choice(["", "; srun sleep 600"])
    return [(f"--stepmgr {rng.choice(_WITH_STEP_MANAGER)}", 1, script),
            (f"--stepmgr -p bulk {rng.choice(_WITH_STEP_MANAGER)}", 4, "sleep 600")]


def draw_round(rng: random.Random, number: int, reservations: Sequence[str],
               for_reserved_gpus: Sequence[str], step_manager: bool) -> list[Submission]:
    def limited(options: str) -> str:
        return f"-t{rng.randint(30, 600)} {options}"

    def bulk(options: str, jobs: int) -> _Draw:
        partition = rng.choice(["bulk"] * 6 + ["spare", "spare,bulk"])
        return f"-p {partition} {options}", jobs, "sleep 600"

    draws = [bulk(rng.choice(_NARROW[:8]), rng.randint(20, 50)) for _ in range(_ARRAYS // 2)]
    draws += [bulk(rng.choice(_NARROW), rng.randint(5, 15)) for _ in range(_ARRAYS // 3)]
    draws += [bulk(rng.choice(_WIDE), rng.randint(1, 3)) for _ in range(_ARRAYS // 6)]
    draws += [(rng.choice(_NARROW + _WIDE + _ONLY_REAL * 2), 1, rng.choice(_SCRIPTS))
              for _ in range(_SINGLES)]
    draws.append((rng.choice([
        f"-p urgent {rng.choice(_WIDE)}", f"-p urgent -w r{rng.randint(1, 6)} --exclusive",
        "-p any -C wide -n8", "-p any -N4", "-n1 : -n1 --gres=gpu:1",
        *(f"-p any --reservation={name}" for name in reservations)]), 1, "sleep 2"))
    draws += [(f"-p bulk {limit.option} {rng.choice(limit.requests)}", 5, "sleep 600")
              for limit in LIMITS]
    draws += [(f"-p any {options}", 3, "sleep 600") for options in for_reserved_gpus]
    draws += _draw_step_managers(rng) if step_manager else []
    rng.shuffle(draws)
    return [Submission(f"j{number}-{index}", limited(options), jobs, script)
            for index, (options, jobs, script) in enumerate(draws)]

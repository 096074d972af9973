"""What administrators and users do to a running cluster. Each returns whether it took effect."""

import random
from dataclasses import dataclass, field
from typing import Callable, Mapping, Optional

from harness import Job

from .site import ASLEEP, DYNAMIC, NOWHERE, Site


@dataclass
class Scene:
    site: Site
    rng: random.Random
    jobs: Mapping[int, Job] = field(default_factory=dict)
    reservations: list[str] = field(default_factory=list)
    reservations_made: int = 0

    def name_reservation(self) -> str:
        self.reservations_made += 1
        return f"resv{self.reservations_made}"

    def pick_job(self, wanted: Callable[[Job], bool]) -> Optional[int]:
        ids = [job.id for job in self.jobs.values() if wanted(job) and "HetJobId" not in job.fields]
        return self.rng.choice(ids) if ids else None

    def on_a_job(self, command: str, wanted: Callable[[Job], bool]) -> bool:
        id = self.pick_job(wanted)
        return id is not None and self.site.attempt(command.format(id))

    def node(self) -> str:
        return self.rng.choice([f"r{self.rng.randint(1, 6)}", f"c{self.rng.randint(1, 32):02}",
                                f"g{self.rng.randint(1, 16):02}"])


def _runs(job: Job) -> bool:
    return job.state == "RUNNING"


def requeue(scene: Scene) -> bool:
    return scene.on_a_job("scontrol requeue {}", _runs)


def suspend(scene: Scene) -> bool:
    return scene.on_a_job("scontrol suspend {}", _runs)


def suspend_and_resume(scene: Scene) -> bool:
    suspend(scene)
    ids = scene.site.run("squeue -h -t S -o %A").stdout.split()
    scene.site.resumed.update(map(int, ids))
    return bool(ids) and scene.site.attempt(f"scontrol resume {','.join(ids)}")


def resize(scene: Scene) -> bool:
    id = scene.pick_job(lambda job: _runs(job) and len(job.nodes) > 1)
    if id is None:
        return False
    scene.site.resized.add(id)
    return scene.site.attempt(f"scontrol update JobId={id} NumNodes=1")


def change_time_limit(scene: Scene) -> bool:
    minutes = scene.rng.randint(1, 900)
    return scene.on_a_job(f"scontrol update JobId={{}} TimeLimit={minutes}", _runs)


def move_job(scene: Scene) -> bool:
    partitions = scene.rng.choice(["any", "bulk,any", "urgent,any"])
    return scene.on_a_job(f"scontrol update JobId={{}} Partition={partitions}",
                          lambda job: job.state == "PENDING")


def change_partition(scene: Scene) -> bool:
    change = scene.rng.choice(["PriorityTier=1", "PriorityTier=2", "MaxCPUsPerNode=24",
                               "MaxCPUsPerNode=1000", "LLN=YES", "LLN=NO", f"Nodes={ASLEEP}",
                               "Nodes=c[01-30],g[01-16]"])
    return scene.site.attempt(f"scontrol update PartitionName=bulk {change}")


def recreate_partition(scene: Scene) -> bool:
    create = f"scontrol create PartitionName=spare Nodes={ASLEEP}"
    scene.site.attempt(create)
    scene.site.cancel_ids(scene.site.listed("--partition=spare"))
    return scene.site.attempt("scontrol delete PartitionName=spare") and scene.site.attempt(create)


def drain_node(scene: Scene) -> bool:
    return scene.site.attempt(f"scontrol update NodeName={scene.node()} State=DRAIN Reason=soak")


def down_node(scene: Scene) -> bool:
    """Its jobs wait before they run again, as they do at a site with Slurm's default settings.

    The node's slurmd lives on. If it reports the end of a job's first run during the second,
    slurmctld takes the node away from the job, and then crashes at the job's next srun.
    """
    node = scene.node()
    ids = scene.site.run(f"squeue -a -h -w {node} -o %i").stdout.split() if node[0] == "r" else []
    done = scene.site.attempt(f"scontrol update NodeName={node} State=DOWN Reason=soak")
    scene.site.shell(f"scontrol update JobId={id} StartTime=now+120" for id in ids)
    return done


def resume_nodes(scene: Scene) -> bool:
    names = scene.site.run("sinfo -h -t drain,down -o %N").stdout.strip()
    return bool(names) and scene.site.attempt(f"scontrol update NodeName={names} State=RESUME")


def add_node(scene: Scene) -> bool:
    cores = scene.rng.choice([2, 8, 48])
    return any(scene.site.attempt(f"scontrol create NodeName={name} CPUs={cores} Sockets=1 "
                                  f"CoresPerSocket={cores} RealMemory=9000 State=CLOUD "
                                  f"NodeAddr={NOWHERE}")
               for name in DYNAMIC)


def remove_node(scene: Scene) -> bool:
    return any(scene.site.attempt(f"scontrol delete NodeName={name}")
               for name in scene.rng.sample(DYNAMIC, len(DYNAMIC)))


def reserve(scene: Scene) -> bool:
    if len(scene.reservations) >= 2:
        scene.site.delete_reservation(scene.reservations.pop(0))
    name = scene.name_reservation()
    size = scene.rng.choice(["nodecnt=2", "nodecnt=2 corecnt=6", f"nodes={scene.node()} corecnt=2"])
    made = scene.site.attempt(f"scontrol create reservation={name} users=root start=now "
                              f"duration=5 flags=ignore_jobs partition=any {size}")
    scene.reservations += [name] * made
    return made


def ask_all_at_once(scene: Scene) -> bool:
    """The callbacks that slurmctld makes under read locks, beside those that it makes otherwise."""
    questions = ["sinfo -N -O allocmem,gresused", "scontrol show node", "squeue --start",
                 "sbatch --test-only -p any --gpus=2 --wrap=true", "sledger stranded",
                 "sbatch --test-only -p urgent -N8 --exclusive --wrap=true"]
    answers = scene.site.shell([*(f"{{ {question} >/dev/null && echo yes; }} &"
                                  for question in questions * 2), "wait"])
    return answers.count("yes") > len(questions)


def reconfigure(scene: Scene) -> bool:
    """Deletes a partition under its running jobs, or brings it back."""
    scene.site.reconfigure(scene.site.with_other_partitions())
    return True


Disturbance = Callable[[Scene], bool]

# These leave slurmctld's heap comparable.
GENTLE: tuple[Disturbance, ...] = (
    requeue, suspend, suspend_and_resume, resize, change_time_limit, move_job, change_partition,
    recreate_partition, drain_node, down_node, resume_nodes, resume_nodes, add_node, remove_node,
    reserve, ask_all_at_once)
ALL = (*GENTLE, reconfigure)

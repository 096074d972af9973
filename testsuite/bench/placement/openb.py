"""Fills Alibaba's openb cluster with its pods, until they have asked for all of its GPUs."""

import csv
import itertools
import math
import random
from pathlib import Path
from typing import Sequence

from harness import Gpus, Nodes

from .controller import Ask, Controller

POD_LISTS = ("default", "gpuspec33")


def _rows(path: Path) -> list[dict[str, str]]:
    with path.open(newline="") as file:
        return list(csv.DictReader(file))


def read_nodes(traces: Path, every: int) -> list[Nodes]:
    """In the order of the trace. Each has two sockets, and its GPUs are bound to neither."""
    rows = _rows(traces / "openb_node_list_all_node.csv")[::every]
    shapes: dict[tuple[int, int, int, str], list[str]] = {}
    for number, row in enumerate(rows):
        shape = int(row["cpu_milli"]) // 1000, int(row["memory_mib"]), int(row["gpu"]), row["model"]
        shapes.setdefault(shape, []).append(f"{number:04}")
    return [Nodes(f"n[{','.join(numbers)}]", cores=cpus // 2, memory=memory, cloud=True,
                  gpus=[Gpus(gpus, model)] if gpus else [],
                  extra=f"Features={model}" if model else "")
            for (cpus, memory, gpus, model), numbers in shapes.items()]


def gpus_of(nodes: Sequence[Nodes]) -> int:
    return sum(len(group.each_name) * len(group.each_gpu) for group in nodes)


def draw_pods(traces: Path, pod_list: str, seed: int, gpus: int) -> list[Ask]:
    """A shuffle of the list, as far as it takes to ask for `gpus`. Fractions are rounded up."""
    rows = _rows(traces / f"openb_pod_list_{pod_list}.csv")
    random.Random(seed).shuffle(rows)
    pods = []
    for row in rows:
        if gpus <= 0:
            break
        gpus -= int(row["num_gpu"])
        pods.append(Ask(nodes=1, cpus_per_task=math.ceil(int(row["cpu_milli"]) / 1000),
                        memory=max(1, int(row["memory_mib"])), gpus=int(row["num_gpu"]),
                        features="|".join(sorted(set(row["gpu_spec"].split("|"))))))
    return pods


def fewest_idle(nodes: Sequence[Nodes], pods: Sequence[Ask]) -> int:
    """No placement leaves fewer, as pods ask for more of some models than there are."""
    models = sorted({gpus.type for group in nodes for gpus in group.gpus if gpus.type})
    accepted = [(set(pod.features.split("|")), pod.gpus) for pod in pods if pod.features]

    def excess(some: set[str]) -> int:
        supply = gpus_of([group for group in nodes if group.gpus and group.gpus[0].type in some])
        return sum(gpus for choices, gpus in accepted if choices <= some) - supply

    refused = max(excess(set(some)) for size in range(len(models) + 1)
                  for some in itertools.combinations(models, size))
    return max(0, gpus_of(nodes) - sum(pod.gpus for pod in pods) + refused)


def idle_after(controller: Controller, pods: Sequence[Ask]) -> tuple[int, int]:
    """The GPUs that slurmctld reports idle, and the pods that it refused."""
    started = [pod for pod in pods if controller.start(pod)]
    used = sum(node.used("gpu") for node in controller.cluster.nodes().values())
    if used != sum(pod.gpus for pod in started):
        raise RuntimeError(f"slurmctld has {used} GPUs in use, which is not what it granted")
    return gpus_of(controller.cluster.spec.nodes) - used, len(pods) - len(started)

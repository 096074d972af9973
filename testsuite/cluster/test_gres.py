"""GPUs, their shares, and resources that are only counted."""

from harness import ClusterSpec, Gpus, Nodes
from probing import (at_least, before, new_stock_fails, old_stock_fails, quality, refused, since,
                     starts, starts_or_is_refused, stock_fails, table, waits)

BIND = "--gres-flags=enforce-binding"
LOCAL = {"remote_cpus": 0, "remote_gpus": 0}

NO_LINKS = new_stock_fails("it ignores Links")
ONE_SOCKET_ONLY = stock_fails("it grants only the GPUs of one socket", since="24.11",
                              before="25.11")
PENDS_FOR_EVER = stock_fails("it takes the job and never starts it")
SURPLUS_CPUS = new_stock_fails("it grants more CPUs than were asked for")
TOO_FEW_CPUS = old_stock_fails("it counts CPUs per GPU over the job, not on each node")
UNBOUND = stock_fails("it grants CPUs far from the GPUs, or does not start the job")


def per_socket(count, sockets=2):
    return [Gpus(count, sockets=[socket]) for socket in range(sockets)]


FOUR_GPUS = ClusterSpec([Nodes("n[1-3]", gpus=per_socket(2))])
THREADED = ClusterSpec([Nodes("n[1-2]", threads=2, gpus=per_socket(2))])

test_counts = table(
    FOUR_GPUS,
    starts("--gres=gpu:1", nodes=1, gpus=1, cpus=1),
    starts("-N2 --gres=gpu:3", each_node={"gpus": 3}),
    starts("--gpus=4", nodes=1, gpus=4),
    starts("--gpus=9", nodes=3, gpus=9),
    starts("-N3 --gpus=4", gpus=4, each_node={"gpus": at_least(1)}),
    starts("-N2 --gpus-per-node=2", each_node={"gpus": 2}),
    starts("--gpus=6 --gpus-per-node=2", nodes=3, gpus=6),
    starts("--gpus=6 --ntasks-per-node=2", nodes=2, gpus=6, each_node={"cpus": 2}),
    starts("--gpus=9 -n4 --ntasks-per-node=2", nodes=3, gpus=9),
    starts("-n3 --gpus-per-task=2", nodes=2, gpus=6, each_node={"cpus_per_gpu": 0.5}),
    starts("--ntasks-per-node=2 --gpus-per-task=1 --spread-job", quality, before("23.02"),
           nodes=1, gpus=2),
    starts("-n2 --gpus-per-task=3", nodes=2, each_node={"gpus": 3}),
    starts("-N1 -n2 --sockets-per-node=2 --gpus-per-socket=1", gpus=2, sockets=2, **LOCAL),
    starts("-N1 --sockets-per-node=1 --gpus-per-socket=2", gpus=2, sockets=1, **LOCAL),
    starts("--exclusive --gres=gpu:1", cpus=8, gpus=4),
    starts("-n2 --tres-per-task=gres/gpu:2", since("23.11"), gpus=4),
    starts("--gpus=3", beside=["-N3 --gres=gpu:3"], nodes=3),
    starts("-n21", beside=["-N3 --gres=gpu:4"], gpus=0, cpus=21),
    waits("--gres=gpu:2", beside=["-N3 --gres=gpu:3"]),
    waits("--gpus=4", beside=["-N3 --gres=gpu:3"]),
    waits("-w n1 --gres=gpu:1", beside=["-w n1 -n8"]),
    refused("--gres=gpu:5"),
    refused("--gpus=13"),
    refused("-N1 -n3 --gpus-per-task=2"),
    refused("-N1 --sockets-per-node=1 --gpus-per-socket=3"),
    refused("-N1 --sockets-per-node=1 --gpus-per-socket=3 --exclusive"),
)

test_binding = table(
    FOUR_GPUS,
    starts("-c2 --gres=gpu:1", **LOCAL),
    starts(f"-c4 --gres=gpu:2 {BIND}", cpus=4, gpus=2, **LOCAL),
    starts(f"-n2 --gres=gpu:4 {BIND}", stock_fails("it adds CPUs", since="24.11", before="25.11"),
           cpus=2, **LOCAL),
    starts(f"-n1 -c2 --gpus-per-task=3 {BIND}", ONE_SOCKET_ONLY, cpus=2, gpus=3, **LOCAL),
    starts(f"-n1 -c2 --gpus-per-task=4 {BIND}", ONE_SOCKET_ONLY, cpus=2, gpus=4, **LOCAL),
    starts(f"-n2 -c3 --gpus-per-task=4 {BIND}", ONE_SOCKET_ONLY,
           each_node={"cpus": 3, "gpus": 4, **LOCAL}),
    starts(f"-n1 -c6 --gpus-per-task=2 {BIND}", UNBOUND, cpus=6, gpus=2, **LOCAL),
    starts("-n1 -c6 --gres=gpu:1 --gres-flags=disable-binding", cpus=6, gpus=1),
    starts("-n1 --gres=gpu:4", cpus=1, gpus=4),
    refused(f"-n1 -c5 --gres=gpu:1 {BIND}"),
)

ONE_SIDED = ClusterSpec([Nodes("n1", gpus=[Gpus(2, sockets=[1])])])
TAKES_THE_GPU_SOCKET = f"-c4 --gres=gpu:1 {BIND}"

test_gpus_on_one_socket = table(
    ONE_SIDED,
    starts("-c3 --gres=gpu:1", **LOCAL),
    waits(f"--gres=gpu:1 {BIND}", beside=[TAKES_THE_GPU_SOCKET]),
    starts("--gres=gpu:1 --gres-flags=disable-binding", beside=[TAKES_THE_GPU_SOCKET], gpus=1),
    starts(f"-c4 --gres=gpu:2 {BIND}", quality, UNBOUND, beside=["-n4"], **LOCAL),
    starts(f"-c3 --gres=gpu:1 {BIND}", quality, beside=["-n2", "-n1", "-n1"], **LOCAL),
)

test_cpus_and_memory_follow_gpus = table(
    FOUR_GPUS,
    starts("--gpus=2 --cpus-per-gpu=3", cpus=6, gpus=2),
    starts("--gpus=5 --cpus-per-gpu=4", SURPLUS_CPUS, nodes=3, each_node={"cpus_per_gpu": 4}),
    starts("--gpus=6 --cpus-per-gpu=2", SURPLUS_CPUS, gpus=6, each_node={"cpus_per_gpu": 2}),
    starts("-N2 --gres=gpu:3 --cpus-per-gpu=2", each_node={"cpus": 6}),
    starts("--gpus=2 --mem-per-gpu=3000", memory=6000),
    starts("--gpus=5 --mem-per-gpu=7000", gpus=5, each_node={"memory_per_gpu": 7000}),
    starts("--gpus=4 --mem-per-gpu=4000", beside=["-N3 --mem=7000"], gpus=4, memory=16000),
    starts("--gpus=2 --ntasks-per-gpu=3", gpus=2, cpus=6),
    starts("--gpus=6 --ntasks-per-gpu=2", old_stock_fails("it refuses the job"), gpus=6,
           each_node={"cpus_per_gpu": 2}),
    starts("--gpus=5 --ntasks-per-gpu=3", old_stock_fails("it refuses the job"), nodes=3,
           each_node={"cpus_per_gpu": 3}),
    starts("-n6 --ntasks-per-gpu=2", gpus=3, cpus=6),
    waits("-w n1 --gres=gpu:2 --mem-per-gpu=4000", beside=["-w n1 --mem=9000"]),
    refused("--gres=gpu:3 --cpus-per-gpu=3"),
    refused("--gres=gpu:4 --mem-per-gpu=4001"),
    refused("--gpus=7 --mem-per-gpu=7000"),
)

test_threads = table(
    THREADED,
    starts("-N2 --gpus-per-node=3 --cpus-per-gpu=3", TOO_FEW_CPUS,
           each_node={"gpus": 3, "cpus": at_least(9)}),
    starts("-N2 --gres=gpu:1 --cpus-per-gpu=3", TOO_FEW_CPUS, each_node={"gpus": 1, "cores": 2}),
    starts("-N1 -n2 --threads-per-core=1 --mem-per-cpu=8000 --gpus-per-task=2",
           cores=2, gpus=4, memory=16000),
    starts("-N2 -n8 -c2 --hint=nomultithread --mem-per-cpu=2000 --gpus-per-task=1",
           stock_fails("it charges memory for unusable threads", since="24.11", before="25.11"),
           each_node={"cores": 8, "gpus": 4, "memory": 16000}),
    starts(f"-n4 -c4 --gpus-per-task=1 {BIND}", gpus=4, cores=8, each_node=LOCAL),
)

test_uneven_nodes = table(
    ClusterSpec([Nodes("n1", gpus=[Gpus(1, sockets=[1])]), Nodes("n2", gpus=per_socket(1)),
                 Nodes("n3", gpus=per_socket(2))]),
    *(starts(f"-n{tasks} -c{cpus} --gpus-per-task=1 {BIND}", *marks, gpus=tasks,
             each_node={"cpus_per_gpu": cpus, **LOCAL})
      for tasks, cpus, *marks in [(7, 1), (6, 2), (5, 2, SURPLUS_CPUS),
                                  (5, 3, old_stock_fails("it grants CPUs far from the GPUs"))]),
    starts("-n3 --gpus-per-task=2", on="n[2-3]", gpus=6),
    starts("-N2 --gpus=6", on="n[2-3]"),
    refused("-n4 --gpus-per-task=2"),
)

test_types = table(
    ClusterSpec([Nodes("n1", gpus=[Gpus(1, "a", [0]), Gpus(1, "b", [0]), Gpus(1, "a", [1]),
                                   Gpus(1, "b", [1])]),
                 Nodes("n2", gpus=[Gpus(2, "b", [0]), Gpus(1, "c", [1])])]),
    starts("--gres=gpu:c:1", on="n2", **{"gpus:c": 1}, **LOCAL),
    starts("--gres=gpu:a:2", **{"gpus:a": 2}, gpus=2),
    starts("--gres=gpu:4", on="n1", gpus=4),
    starts("--gpus=b:4", nodes=2, **{"gpus:b": 4}, gpus=4),
    starts("--gres=gpu:a:1,gpu:b:2", **{"gpus:a": 1, "gpus:b": 2}),
    starts("--gpus=a:2,b:2", old_stock_fails("it grants too few of the second type"),
           **{"gpus:a": 2, "gpus:b": 2}),
    starts("--gpus-per-node=b:1,c:1", on="n2", **{"gpus:b": 1, "gpus:c": 1}),
    starts("-n2 --gpus-per-task=a:1", **{"gpus:a": 2}, gpus=2),
    starts("-w n1 --gres=gpu:2", beside=["--gres=gpu:a:2"], **{"gpus:b": 2}),
    waits("--gres=gpu:a:1", beside=["-w n1 --gres=gpu:4"]),
    refused("--gres=gpu:a:3"),
    refused("--gres=gpu:a:1,gpu:c:1"),
)

test_cpu_jobs_leave_gpu_nodes_alone = table(
    ClusterSpec([Nodes("n[1-2]", gpus=per_socket(1)), Nodes("n[3-4]"),
                 Nodes("n5", gpus=per_socket(1))]),
    starts("-n1", on="n[3-4]"),
    starts("-n16", on="n[3-4]"),
    starts("-N2 --exclusive", on="n[3-4]"),
    marks=[quality, stock_fails("it takes the first nodes that fit")],
)

test_links = table(
    ClusterSpec([Nodes("n1", gpus=[Gpus(sockets=[0], links=links) for links in
                                   ("-1,0,0,4", "0,-1,4,0", "0,4,-1,0", "4,0,0,-1")])]),
    starts("--gres=gpu:2", NO_LINKS, gpus=2, gpu_links=4),
    starts("--gpus=2", gpus=2, gpu_links=4),
    starts("--gres=gpu:2", NO_LINKS, beside=["--gres=gpu:1"], gpus=2, gpu_links=4),
)

SHARDED = [Nodes("n[1-2]", gpus=per_socket(1), shard=4)]
ONE_SHARD_LEFT_ON_EACH = ["-w n1 --gres=shard:3"] * 2

test_shards = table(
    ClusterSpec(SHARDED),
    starts("--gres=shard:3", shard=3, shared_gpus=1, gpus=0),
    starts("-N2 --gres=shard:2", each_node={"shard": 2, "shared_gpus": 1}),
    starts(f"-c3 --gres=shard:1 {BIND}", cpus=3, **LOCAL),
    starts("-w n1 --gres=shard:1", beside=ONE_SHARD_LEFT_ON_EACH, shard=1),
    starts("--gres=shard:2", beside=ONE_SHARD_LEFT_ON_EACH, on="n2", shared_gpus=1),
    starts(f"-c3 --gres=shard:2 {BIND}", beside=ONE_SHARD_LEFT_ON_EACH, on="n2", cpus=3, **LOCAL),
    starts("-w n1 --gres=gpu:1", beside=["-w n1 --gres=shard:1"], gpus=1),
    starts("-w n1 --gres=shard:4", beside=["-w n1 --gres=gpu:1"], shard=4),
    waits("-w n1 --gres=gpu:2", beside=["-w n1 --gres=shard:1"]),
    waits("-w n1 --gres=shard:1", beside=["-w n1 --gres=gpu:2"]),
    starts_or_is_refused("--exclusive --gres=shard:1", PENDS_FOR_EVER, cpus=8,
                         reachable_gpus=at_least(1)),
    refused("--gres=shard:9"),
)


def sharing(flag):
    return ClusterSpec(SHARDED, settings={"SelectTypeParameters": f"CR_Core_Memory,{flag}"})


test_shards_from_several_gpus = table(
    sharing("MULTIPLE_SHARING_GRES_PJ"),
    starts("--gres=shard:6", shard=6, shared_gpus=2),
    starts("-c8 --gres=shard:4", shard=4, shared_gpus=1),
    starts("-w n1 --gres=shard:2", beside=ONE_SHARD_LEFT_ON_EACH, shared_gpus=2),
    starts("-N1 -n2 --tres-per-task=gres/shard:1 --gres-flags=one-task-per-sharing",
           shard=2, shared_gpus=2),
    starts("-N1 -n2 --tres-per-task=gres/shard:1 --gres-flags=multiple-tasks-per-sharing", shard=2),
    marks=[since("23.11")],
)

test_one_task_per_sharing_by_default = table(
    sharing("MULTIPLE_SHARING_GRES_PJ,ONE_TASK_PER_SHARING_GRES"),
    starts("-N1 -n2 --tres-per-task=gres/shard:1", shard=2, shared_gpus=2),
    marks=[since("23.11")],
)

test_least_loaded_gpu = table(
    sharing("LL_SHARED_GRES"),
    waits("-w n1 --gres=gpu:1", beside=["-w n1 --gres=shard:1"] * 2),
    marks=[since("23.11")],
)

test_binding_by_default = table(
    ClusterSpec(ONE_SIDED.nodes,
                settings={"SelectTypeParameters": "CR_Core_Memory,ENFORCE_BINDING_GRES"}),
    waits("--gres=gpu:1", beside=[TAKES_THE_GPU_SOCKET]),
    starts("--gres=gpu:1 --gres-flags=disable-binding", beside=[TAKES_THE_GPU_SOCKET], gpus=1),
    marks=[since("23.11")],
)

test_restricted_cores = table(
    ClusterSpec([Nodes("n1", gpus=per_socket(1), extra="RestrictedCoresPerGPU=2")]),
    starts("-n4", cpus=4),
    starts("-n8 --gres=gpu:2", cpus=8),
    starts("-n6 --gres=gpu:1", cpus=6, gpus=1),
    starts("-n2 --gres=gpu:1", beside=["-n4"], cpus=2, **LOCAL),
    starts("-n4 --gres=gpu:2", beside=["-n4"], cpus=4),
    waits("-n1", beside=["-n4"]),
    refused("-n5"),
    marks=[since("24.05")],
)

test_mps = table(
    ClusterSpec([Nodes("n1", gpus=per_socket(1), mps=100)]),
    starts("--gres=mps:30", mps=30, shared_gpus=1),
    starts("--gres=mps:70", beside=["--gres=mps:30"], mps=70, shared_gpus=1),
    starts("--gres=gpu:1", beside=["--gres=mps:30"], gpus=1),
    starts_or_is_refused("--exclusive --gres=mps:50", PENDS_FOR_EVER, cpus=8,
                         reachable_gpus=at_least(1)),
    waits("--gres=gpu:2", beside=["--gres=mps:1"]),
    waits("--gres=mps:1", beside=["--gres=gpu:2"]),
    refused("--gres=mps:101", PENDS_FOR_EVER),
)

test_counted = table(
    ClusterSpec([Nodes("n[1-2]", gpus=[Gpus(2)], gres=["scratch:100", "fabric:no_consume:2"]),
                 Nodes("n3", gres=["scratch:400"])]),
    starts("--gres=scratch:101", on="n3", **{"gres:scratch": 101}),
    starts("-N3 --gres=scratch:60", each_node={"gres:scratch": 60}),
    starts("-w n1 --gres=scratch:40", beside=["-w n1 --gres=scratch:60"], **{"gres:scratch": 40}),
    starts("--gres=scratch:10,gpu:2", on="n[1-2]", gpus=2, **{"gres:scratch": 10}),
    waits("-w n1 --gres=scratch:41", beside=["-w n1 --gres=scratch:60"]),
    starts("-w n1 --gres=fabric:2", beside=["-w n1 --gres=fabric:2"] * 2, on="n1"),
    starts("-N2 --gres=fabric:1", on="n[1-2]"),
    refused("--gres=scratch:401"),
    refused("--gres=fabric:3"),
)

test_each_node_has_a_gpu_of_every_type = table(
    ClusterSpec([Nodes("n[1-3]", gpus=[Gpus(2, "a"), Gpus(2, "b")])]),
    starts("--gpus=1 -n8", nodes=1, gpus=1),
    starts("--gpus=1 -n9", nodes=2, gpus=2),
    starts("--gpus=2 -n17", nodes=3, gpus=3),
    starts("--gpus=a:3,b:1", nodes=2, **{"gpus:a": 3, "gpus:b": 2}),
    starts("--gpus=a:5,b:2", nodes=3, **{"gpus:a": 5, "gpus:b": 3}),
    refused("--gpus=a:7,b:1"),
)

test_tasks_per_gpu_outranks_the_default_cpus = table(
    ClusterSpec(FOUR_GPUS.nodes, settings={"DefCpuPerGPU": "2"}),
    starts("--gpus=4", cpus=8),
    starts("--gpus=4 --ntasks-per-gpu=1", cpus=4),
)

test_overcommitted_tasks_keep_the_cpus_that_go_with_their_gpus = table(
    FOUR_GPUS,
    starts("--overcommit -n3 -c2 --gpus-per-task=1", cpus=6, gpus=3),
    marks=[since("24.11")],
)

test_tasks_per_gpu_with_a_layout_runs_on_uneven_nodes = table(
    ClusterSpec([Nodes("n1", threads=2, gpus=per_socket(2)),
                 Nodes("n2", threads=2, gpus=per_socket(1))]),
    starts("-N2 --gpus=6 --ntasks-per-gpu=1 --ntasks-per-core=2", gpus=6),
    starts("-N2 --gpus=6 --ntasks-per-gpu=1 --ntasks-per-socket=2", gpus=6),
    marks=[since("24.11")],
)

test_least_cpus_count_threads_beside_gpus = table(
    THREADED,
    starts("--gres=gpu:2 --cpus-per-gpu=2 --ntasks-per-core=1 --mincpus=6", since("24.11"),
           cores=4),
    starts("--gres=gpu:2 --ntasks-per-core=1 --mincpus=6 -m block:block", charged_cpus=6),
)

test_shards_of_gpus_with_no_type_and_no_cores = table(
    ClusterSpec([Nodes("n1", gpus=[Gpus(2)], shard=4)]),
    starts("--gpus=1", beside=["--gres=shard:1"], gpus=1),
    starts("--gres=shard:4", beside=["--gpus=1"], shard=4),
    waits("--gpus=1", beside=["--gres=shard:1", "--gpus=1"]),
)

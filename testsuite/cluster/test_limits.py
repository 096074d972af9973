"""Partition settings, and the cores and memory that a node keeps for itself."""

from harness import ClusterSpec, Gpus, Nodes
from probing import refused, since, starts, stock_fails, table, waits


def partitioned(nodes, **partitions):
    return ClusterSpec(nodes, {name: f"Nodes=ALL {rest}" for name, rest in partitions.items()})


test_partition_settings = table(
    partitioned([Nodes("n[1-2]")], main="Default=YES", capped="MaxCPUsPerNode=3",
                whole="OverSubscribe=EXCLUSIVE", own="ExclusiveUser=YES", idle="LLN=YES",
                small="MaxMemPerCPU=1000"),
    starts("-p capped -n6", each_node={"cpus": 3}),
    starts("-p capped -w n1 -n3", beside=["-w n1 -n5"], cpus=3),
    starts("-p capped -w n1 -n1", beside=["-p capped -w n1 -n2"], cpus=1),
    starts("-w n1 -n5", beside=["-p capped -w n1 -n3"], cpus=5),
    waits("-p capped -w n1 -N1 -n2", beside=["-p capped -w n1 -n2"]),
    refused("-p capped -N1 -n4"),
    starts("-p whole -n1", cpus=8),
    waits("-p whole -w n1", beside=["-w n1 -n1"]),
    starts("-p own -w n1", beside=["-p own -w n1"], cpus=1),
    starts("nobody: -p own", beside=["-p own -w n1"], on="n2"),
    waits("nobody: -p own -w n1", beside=["-p own -w n1"]),
    starts("-p idle -n1", beside=["-w n1 -n2"], on="n2"),
    starts("-p small -n1 --mem-per-cpu=3000", cpus=3, memory=3000),
)

test_max_cpus_per_socket = table(
    partitioned([Nodes("n1")], main="Default=YES MaxCPUsPerSocket=2", open=""),
    starts("-n4 -m block:block", **{"cpus:socket0": 2, "cpus:socket1": 2}),
    starts("-n2", beside=["-n2"], cpus=2),
    starts("-p open -n4", beside=["-n4"], cpus=4),
    waits("-n1", beside=["-n4"]),
    refused("-n5"),
    marks=[since("23.02")],
)

test_resource_of_a_partition = table(
    ClusterSpec([Nodes("n1")],
                {"main": "Nodes=ALL Default=YES",
                 "sockets": "Nodes=ALL SelectTypeParameters=CR_Socket_Memory"}),
    starts("-n1", cores=1),
    starts("-p sockets -n1", cores=4, sockets=1),
    waits("-n5", beside=["-p sockets -n1"]),
)

test_defaults_per_gpu = table(
    partitioned([Nodes("n1", gpus=[Gpus(4)])], main="Default=YES DefCpuPerGPU=2 DefMemPerGPU=3000"),
    starts("--gpus=3", cpus=6, memory=9000),
    starts("--gres=gpu:2", cpus=4, memory=6000),
    starts("--gpus=2 --cpus-per-gpu=1 --mem-per-gpu=500", cpus=2, memory=1000),
    starts("--gpus=1 --mem=700", cpus=2, memory=700),
    starts("-n1", cpus=1),
)

test_listed_special_cpus = table(
    partitioned([Nodes("n1", extra="CpuSpecList=0,5 MemSpecLimit=1000")], main="Default=YES",
                capped="MaxCPUsPerNode=5"),
    starts("-n6", cpus=6, special_cpus=0),
    starts("--exclusive", cpus=6, special_cpus=0),
    starts("--mem=15000", memory=15000),
    starts("--mem=0", memory=15000),
    starts("-p capped -n5",
           stock_fails("it counts special cores against the limit", since="24.11", before="25.11"),
           cpus=5, special_cpus=0),
    starts("-p capped -n2", beside=["-p capped -n3"], cpus=2, special_cpus=0),
    waits("-n1", beside=["-n6"]),
    refused("-N1 -n7"),
    refused("--mem=15001"),
)

test_counted_special_cores = table(
    ClusterSpec([Nodes("n1", threads=2, extra="CoreSpecCount=2")]),
    starts("-n12", cores=6),
    starts("--exclusive", cores=6),
    refused("-N1 -n13"),
)

SPECIALIZING = {"AllowSpecResourcesUsage": "YES"}

test_job_specializes_cores = table(
    ClusterSpec([Nodes("n1", threads=2)], settings=SPECIALIZING),
    starts("--core-spec=2", cores=6, **{"cpus:socket0": 6}),
    starts("--thread-spec=2", memory=1400),
    waits("-n1", beside=["--core-spec=2"]),
    refused("--core-spec=2 -N1 -n13"),
)

test_special_cores_first = table(
    ClusterSpec([Nodes("n1")], settings=SPECIALIZING, scheduler=["spec_cores_first"]),
    starts("--core-spec=1", **{"cpus:socket0": 3, "cpus:socket1": 4}),
)

test_special_cores_last = table(
    ClusterSpec([Nodes("n1")], settings=SPECIALIZING),
    starts("--core-spec=1", **{"cpus:socket0": 4, "cpus:socket1": 3}),
)

test_security_labels = table(
    ClusterSpec([Nodes("n[1-2]")],
                settings={"MCSPlugin": "mcs/user", "MCSParameters": "enforced,ondemandselect"}),
    starts("-w n1 --exclusive=mcs", beside=["-w n1 --exclusive=mcs"], cpus=1),
    starts("nobody: -n1", beside=["-w n1 --exclusive=mcs"], on="n2"),
    waits("nobody: -w n1 --exclusive=mcs", beside=["-w n1"]),
)

test_least_cpus_hold_on_every_node = table(
    ClusterSpec([Nodes("n[1-2]", 1, 32, memory=32000)], settings={"MaxMemPerCPU": "1000"}),
    starts("-n5 --ntasks-per-node=4 --mem=16000", each_node={"cpus": 16}),
    starts("-n5 --ntasks-per-node=4 --mincpus=4", each_node={"cpus": 4}),
    starts("-n5 --ntasks-per-node=4", each_node={"cpus": 4}),
)

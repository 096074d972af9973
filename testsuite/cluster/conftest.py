"""Options, selection by release, and the fixtures that provide clusters."""

import contextlib
import os
from pathlib import Path

import pytest

from harness import Cluster, Installation, Select

pytest.register_assert_rewrite("probing")


def pytest_addoption(parser):
    group = parser.getgroup("slurm-ledger")
    group.addoption("--slurm-prefix", default=os.environ.get("SLURM_PREFIX", "/usr"),
                    help="where Slurm is installed (SLURM_PREFIX, or /usr)")
    group.addoption("--ledger-prefix", default=os.environ.get("LEDGER_PREFIX"),
                    help="where slurm-ledger is installed (LEDGER_PREFIX)")
    group.addoption("--select", default=os.environ.get("LEDGER_SELECT", "ledger"),
                    choices=[select.value for select in Select],
                    help="the select plugin under test (LEDGER_SELECT, or ledger)")
    group.addoption("--upgrade-from", nargs=2, metavar=("SLURM_PREFIX", "LEDGER_PREFIX"),
                    help="an earlier Slurm and the slurm-ledger for it, for test_upgrade.py")
    group.addoption("--cases", metavar="DIRECTORY", default=Path(__file__).parent / "cases",
                    help="the placement cases that test_cases.py runs")


def installation_of(config):
    prefix = config.getoption("--ledger-prefix")
    return Installation(Path(config.getoption("--slurm-prefix")).absolute(),
                        Path(prefix).absolute() if prefix else None,
                        Select(config.getoption("--select")))


def is_between(release, since="0.0", before="99.0"):
    first, limit = (tuple(map(int, text.split("."))) for text in (since, before))
    return first <= release < limit


def applies(item, installation):
    if item.get_closest_marker("upgrade") and not item.config.getoption("--upgrade-from"):
        return False
    if item.get_closest_marker("ours") and not installation.select.is_ours:
        return False
    return all(is_between(installation.release, **{bound: marker.args[0]})
               for bound in ("since", "before") for marker in item.iter_markers(bound))


def pytest_collection_modifyitems(config, items):
    installation = installation_of(config)
    config.hook.pytest_deselected(items=[i for i in items if not applies(i, installation)])
    items[:] = [item for item in items if applies(item, installation)]
    for item in items if installation.select is Select.CONS_TRES else ():
        for marker in list(item.iter_markers("stock_fails")):
            if is_between(installation.release, **marker.kwargs):
                item.add_marker(pytest.mark.xfail(reason=marker.args[0], strict=True))


@pytest.fixture(scope="session")
def installation(pytestconfig):
    return installation_of(pytestconfig)


@pytest.fixture(scope="session")
def earlier_installation(pytestconfig):
    prefixes = pytestconfig.getoption("--upgrade-from")
    return Installation(*(Path(path).absolute() for path in prefixes))


@pytest.fixture
def clusters_in_use():
    return []


@pytest.fixture
def make_cluster(clusters_in_use, installation):
    """Starts a cluster that lasts for this test, and is verified when the test ends."""
    with contextlib.ExitStack() as stack:
        def make(spec, select=None, controller_environment=None):
            cluster = Cluster(spec, installation)
            cluster.select = select or installation.select
            cluster.controller_environment = controller_environment or {}
            clusters_in_use.append(stack.enter_context(cluster))
            return cluster

        yield make


@pytest.fixture(scope="session")
def spare_clusters():
    spares = []
    yield spares
    for cluster in spares:
        cluster.close()


@pytest.fixture
def shared_cluster(request, clusters_in_use, spare_clusters, installation):
    """Like make_cluster, but takes over the last test's cluster if that was alike and passed.

    The test may run jobs, and must change nothing else.
    """
    def provide(spec):
        if spare_clusters and spare_clusters[0].spec != spec:
            spare_clusters.pop().close()
        if not spare_clusters:
            spare_clusters.append(Cluster(spec, installation).__enter__())
        clusters_in_use.append(spare_clusters[0])
        return spare_clusters[0]

    yield provide
    if spare_clusters and not getattr(request.node, "passed", False):
        spare_clusters.pop().close()


@pytest.hookimpl(hookwrapper=True)
def pytest_pyfunc_call(pyfuncitem):
    """Makes the last verification a part of the test, and shows slurmctld's log on failure."""
    test = pyfuncitem.obj
    clusters = pyfuncitem.funcargs.get("clusters_in_use", [])

    def verified(**arguments):
        try:
            test(**arguments)
            for cluster in clusters:
                cluster.verify()
                if "shared_cluster" in pyfuncitem.funcargs:
                    cluster.cancel_all()
                    cluster.verify()
        except BaseException:
            for cluster in clusters:
                print("\n".join([*cluster.log().splitlines()[-40:], *cluster.faults()]))
            raise
        pyfuncitem.passed = True

    pyfuncitem.obj = verified
    yield
    pyfuncitem.obj = test

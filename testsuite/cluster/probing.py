"""Tables of probes: each puts some jobs on a cluster, asks for one more and judges the answer."""

from dataclasses import dataclass

import pytest

from harness import Refused
from harness.expectations import unmet

quality = pytest.mark.quality
since = pytest.mark.since
before = pytest.mark.before
stock_fails = pytest.mark.stock_fails


def old_stock_fails(reason):
    return stock_fails(reason, before="23.02")


def new_stock_fails(reason):
    return stock_fails(reason, since="24.11")


# What slurmctld says of a job that can never run, as opposed to one that sbatch cannot parse.
NEVER = "configuration is not available|More processors|Memory specification|Node count"
NOT_NOW = "busy|Unable to allocate|not available|Immediate|topology unit"


def at_least(number):
    return {"min": number}


def at_most(number):
    return {"max": number}


def between(least, most):
    return {"min": least, "max": most}


def start(cluster, request):
    """A request is salloc's options, after `USER: ` if it is not root's."""
    user, _, options = request.rpartition(": ")
    return cluster.start(options, user or None)


def assert_holds(cluster, job, **expected):
    assert not list(unmet(expected, job, cluster.spec)), dict(job.holdings)


def assert_waits(cluster, request):
    """Slurm takes the job, and cannot start it now."""
    with pytest.raises(Refused, match=NOT_NOW):
        start(cluster, request)
    user, _, options = request.rpartition(": ")
    cluster.cancel(cluster.submit(f"--begin=now+1hour {options}", user=user or None))


def assert_refused(cluster, request):
    with pytest.raises(Refused, match=NEVER):
        cluster.submit(request)


@dataclass
class Probe:
    judge: object
    request: str
    beside: list
    marks: list

    def __str__(self):
        return self.request + (f" beside {' + '.join(self.beside)}" if self.beside else "")


def starts(request, *marks, beside=(), **expected):
    assert expected

    def judge(cluster, request):
        assert_holds(cluster, start(cluster, request), **expected)

    return Probe(judge, request, beside, marks)


def starts_or_is_refused(request, *marks, **expected):
    def judge(cluster, request):
        try:
            job = start(cluster, request)
        except Refused:
            assert_refused(cluster, request)
        else:
            assert_holds(cluster, job, **expected)

    return Probe(judge, request, (), marks)


def waits(request, *marks, beside=()):
    return Probe(assert_waits, request, beside, marks)


def refused(request, *marks):
    return Probe(assert_refused, request, (), marks)


def table(spec, *probes, marks=()):
    """Makes a test that tries each probe on this cluster, empty but for the jobs `beside` it."""
    rows = [pytest.param(probe, id=str(probe), marks=[*marks, *probe.marks]) for probe in probes]

    @pytest.mark.parametrize("probe", rows)
    def test(shared_cluster, probe):
        cluster = shared_cluster(spec)
        for request in probe.beside:
            start(cluster, request)
        probe.judge(cluster, probe.request)

    return test

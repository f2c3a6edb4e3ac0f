"""The time left of a run, from each job's amount of work and the rates measured so far."""

import math
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from statistics import fmean

ENOUGH_SHARE, ENOUGH_COST = 0.1, 120  # of the work that must have been timed; either will do
OVERRUN = 0.5  # a job that is late and reports nothing may need this share of its delay again


@dataclass
class TimedJob:
    """A job, and what has been seen of it."""

    label: str
    inputs: Sequence[str]  # other jobs' labels
    threads: int
    kind: str  # jobs of one kind work at one rate
    # Its seconds on a reference machine, or None while the size of its data is unknown.
    cost: Callable[[], float | None]
    is_foreign: bool = False  # a plug-in's: its cost compares only with others of its kind
    seconds: float = 0  # since it began
    is_done: bool = False
    # Its last report: the share done, the seconds that this took, and `seconds` at that moment.
    share: float = 0
    share_seconds: float = 0
    reported: float = 0


def seconds_left(jobs: Sequence[TimedJob], threads: int) -> float | None:
    """For jobs that share so many `threads`, or None if too little has been timed."""
    costs = {}
    for job in jobs:
        if (cost := job.cost()) is None:
            return None
        costs[job.label] = cost
    if not (paces := _paces(jobs, costs)):
        return None
    waiting = {job.label: job for job in jobs if not job.is_done}
    left = {label: _job_left(job, paces[job.kind] * costs[label]) for label, job in waiting.items()}
    ends: dict[str, float] = {}

    def end(label: str) -> float:  # if every job began as soon as its inputs were there
        if label in waiting and label not in ends:
            ends[label] = left[label] + max(map(end, waiting[label].inputs), default=0)
        return ends.get(label, 0)

    work = sum(left[label] * min(job.threads, threads) for label, job in waiting.items())
    return max([work / threads, *map(end, waiting)])


def _paces(jobs: Sequence[TimedJob], costs: dict[str, float]) -> dict[str, float]:
    """This run's seconds for each second of the reference machine, by kind."""
    seconds: dict[str, float] = defaultdict(float)
    timed: dict[str, float] = defaultdict(float)
    for job in jobs:
        # A report leaves out the loading of a model, and so its download.
        share, took = (job.share, job.share_seconds) if job.share else (job.is_done, job.seconds)
        if share and took and costs[job.label]:
            seconds[job.kind] += took
            timed[job.kind] += share * costs[job.label]
    paces = {kind: seconds[kind] / timed[kind] for kind in timed}
    foreign = {job.kind for job in jobs if job.is_foreign}
    is_enough = sum(timed.values()) >= min(ENOUGH_COST, ENOUGH_SHARE * sum(costs.values()))
    if not (is_enough and foreign < paces.keys()):
        return {}
    # For the kinds to come. Weighted by time, since a job that a cache answers tells nothing.
    ours = [kind for kind in paces if kind not in foreign]
    mean = fmean([math.log(paces[kind]) for kind in ours], [seconds[kind] for kind in ours])
    return {job.kind: paces.get(job.kind, math.exp(mean)) for job in jobs}


def _job_left(job: TimedJob, whole: float) -> float:
    if job.share:
        rest = job.share_seconds * (1 - job.share) / job.share
        return max(0, rest - (job.seconds - job.reported))
    return max(whole - job.seconds, OVERRUN * (job.seconds - whole))

"""The time left of a run, from each job's amount of work and the rates measured so far."""

import math
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from statistics import fmean, median

SMALL = 5  # a job with less work than this spends its time on starting
ENOUGH_SHARE, ENOUGH_COST = 0.1, 120  # of the work that must have been timed; either will do
OVERRUN = 0.5  # a job that is late and reports nothing may need this share of its delay again


@dataclass
class TimedJob:
    """A job, and what has been seen of it."""

    label: str
    inputs: Sequence[str]  # other jobs' labels
    threads: int
    kind: str  # jobs of one kind work at one rate
    # Its seconds on a reference machine, or None if only its own kind's jobs can tell.
    # This raises OSError while the size of its data is unknown.
    cost: Callable[[], float | None]
    is_resumed: bool = False  # from a checkpoint, so its seconds cover only some of its cost
    seconds: float = 0  # since it began
    is_done: bool = False
    # Its last report: the share done, the seconds that this took, and `seconds` at that moment.
    share: float = 0
    share_seconds: float = 0
    reported: float = 0


def seconds_left(jobs: Sequence[TimedJob], threads: int) -> float | None:
    """The time left for jobs that share so many `threads`, or None if too little was timed."""
    try:
        costs = {job.label: job.cost() for job in jobs}
    except OSError:
        return None
    if (whole := _durations(jobs, costs)) is None:
        return None
    waiting = {job.label: job for job in jobs if not job.is_done}
    left = {label: _job_left(job, whole[label]) for label, job in waiting.items()}
    ends: dict[str, float] = {}

    def end(label: str) -> float:  # if every job began as soon as its inputs were there
        if label in waiting and label not in ends:
            ends[label] = left[label] + max(map(end, waiting[label].inputs), default=0)
        return ends.get(label, 0)

    work = sum(left[label] * min(job.threads, threads) for label, job in waiting.items())
    return max([work / threads, *map(end, waiting)])


def _durations(jobs: Sequence[TimedJob], costs: dict[str, float | None]) -> dict[str, float] | None:
    """Each job's seconds in this run: the time to start one, and its work at its kind's pace.

    A busy machine slows starting far more than work, so small jobs say nothing of the pace.
    """
    work = {label: cost or SMALL for label, cost in costs.items() if cost is None or cost >= SMALL}
    starts = [job.seconds for job in jobs if job.is_done and job.label not in work]
    start = median(starts or [0])
    seconds: dict[str, float] = defaultdict(float)
    timed: dict[str, float] = defaultdict(float)
    seen = 0.0
    for job in (job for job in jobs if job.label in work):
        # A report leaves out the loading of a model, and so its download.
        share, took = (
            (job.share, job.share_seconds) if job.share else (job.is_done, job.seconds - start)
        )
        seen += share * work[job.label]
        if share and took > 0 and not job.is_resumed:
            seconds[job.kind] += took
            timed[job.kind] += share * work[job.label]
    paces = {kind: seconds[kind] / timed[kind] for kind in timed}
    foreign = {job.kind for job in jobs if costs[job.label] is None}
    is_slight = sum(work.values()) < ENOUGH_COST / 2 and len(starts) > ENOUGH_SHARE * len(jobs)
    is_enough = seen >= min(ENOUGH_COST, ENOUGH_SHARE * sum(work.values())) > 0
    if not ((is_enough or is_slight) and foreign <= paces.keys()):
        return None
    # For the kinds to come. Weighted by time, since a job that a cache answers tells nothing.
    ours = [kind for kind in paces if kind not in foreign]
    logs, weights = [math.log(paces[kind]) for kind in ours], [seconds[kind] for kind in ours]
    usual = math.exp(fmean(logs, weights)) if ours else 1
    return {job.label: start + paces.get(job.kind, usual) * work.get(job.label, 0) for job in jobs}


def _job_left(job: TimedJob, whole: float) -> float:
    if job.share:
        rest = job.share_seconds * (1 - job.share) / job.share
        return max(0, rest - (job.seconds - job.reported))
    return max(whole - job.seconds, OVERRUN * (job.seconds - whole))

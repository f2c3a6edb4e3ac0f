import os
import subprocess
import sys
from pathlib import Path

import pytest

from didascalia.pipeline.fork import can_fork

pytestmark = [pytest.mark.slow, pytest.mark.skipif(not can_fork(), reason="jobs are not forked")]
DRIVER = """
from concurrent.futures import ThreadPoolExecutor
from didascalia.pipeline.fork import run_forked

TORCH = ["didascalia.pipeline.preload_torch"]
with ThreadPoolExecutor(8) as pool:
    jobs = [pool.submit(run_forked, f"{status}.py", TORCH) for status in [0, 3] * 20]
print(*(getattr(job.exception(), "returncode", 0) for job in jobs))
run_forked("draw.py")
"""
DRAW = """
import torch
torch.manual_seed(0)
print(torch.get_num_threads(), torch.randn(300, 300).matrix_power(3).sum().item())
"""


def test_forks_report_their_own_status_and_compute_as_a_fresh_process_does():
    for status in (0, 3):
        Path(f"{status}.py").write_text(f"raise SystemExit({status})")
    Path("draw.py").write_text(DRAW)

    def printed(threads, *arguments):
        environment = os.environ | {"OMP_NUM_THREADS": threads}
        return subprocess.check_output([sys.executable, "-u", *arguments], env=environment)

    statuses, forked = printed("2", "-c", DRIVER).splitlines()
    assert statuses.split() == [b"0", b"3"] * 20
    assert forked == printed("1", "draw.py").strip()

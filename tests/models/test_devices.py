"""GPUs and clusters, simulated."""

import multiprocessing
import re
import shutil
from pathlib import Path
from types import SimpleNamespace

import pytest
import torch

from didascalia.models import device
from didascalia.models.compute import Compute, device_kind
from didascalia.models.lstm.decoders.lstm import Lstm
from didascalia.models.lstm.settings import SearchSettings
from didascalia.models.vlm.tuned import batch_size
from didascalia.pipeline.flow import shipped
from didascalia.pipeline.job import Job
from didascalia.pipeline.keys import job_key
from didascalia.settings.lock import Lock


class Named(list):
    """As Snakemake hands a script its inputs and params."""

    def __init__(self, **values):
        super().__init__(values.values())
        vars(self).update(values, items=values.items, get=values.get)


@pytest.fixture
def two_cards(monkeypatch, tmp_path):
    answers = {
        "is_available": lambda: True,
        "device_count": lambda: 2,
        "get_device_capability": lambda card=0: (8, 0),
        "get_arch_list": lambda: ["sm_80"],
    }
    for name, answer in answers.items():
        monkeypatch.setattr(torch.cuda, name, answer)
    monkeypatch.setattr(shutil, "which", lambda name: name if name == "nvidia-smi" else None)
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    monkeypatch.setenv("DIDASCALIA_DEVICE", "auto")


@pytest.mark.filterwarnings("ignore:.*fork")
def test_jobs_that_start_in_turn_take_the_cards_in_turn(two_cards):
    context = multiprocessing.get_context("fork")
    chosen, done = context.SimpleQueue(), context.Event()
    params = Named(compute=Compute(threads=1).resolved(Lock()), version=1)

    def stage(output: Path):
        chosen.put({str(device.choose_device()) for _ in range(2)})
        done.wait()

    def run(name):
        key = job_key("rule", {}, dict(params.items()), {})
        output, wildcards = [f"data/a/train/rule/{name}.{key}"], SimpleNamespace(key=key)
        job = Job(
            SimpleNamespace(
                output=output, threads=1, input=Named(), params=params, wildcards=wildcards
            )
        )
        try:
            job.run(stage)
        finally:
            chosen.put(None)

    jobs, cards = [context.Process(target=run, args=(name,)) for name in "abc"], []
    for job in jobs:
        job.start()
        cards.append(chosen.get())
    done.set()
    for job in jobs:
        job.join()
    assert cards == [{"cuda:0"}, {"cuda:1"}, {"cuda:0"}]


@pytest.mark.parametrize(("gigabytes", "size"), [(2, 1), (4, 8), (8, 32), (16, 64), (80, 128)])
def test_the_tuned_search_takes_as_many_photographs_as_the_card_holds(monkeypatch, gigabytes, size):
    card = SimpleNamespace(total_memory=gigabytes * 10**9)
    monkeypatch.setattr(torch.cuda, "get_device_properties", lambda _: card)
    with torch.device("meta"):  # in SmolVLM-500M's sizes
        head, whole = torch.nn.Linear(960, 49_280), torch.nn.Linear(507_000, 1000).bfloat16()
    network = SimpleNamespace(head=head, module=whole, decoder=SimpleNamespace(layers=range(32)))
    model = SimpleNamespace(
        network=network, opening=range(70), dtype=torch.bfloat16, device=torch.device("cuda")
    )
    search = SearchSettings(beam=8, max_length=48)
    assert batch_size(model, search) == size


def test_a_card_is_deterministic_while_it_tunes_and_only_then():
    with device.repeatable(torch.device("cuda")):
        assert torch.are_deterministic_algorithms_enabled()
    assert not torch.are_deterministic_algorithms_enabled()


@pytest.mark.parametrize("sizes", [[2, 2, 2], [3, 2, 1]])
def test_the_lstm_is_kept_from_autocast_which_would_give_cudnn_float16(sizes):
    lstm, seen = Lstm(4, 4), []
    lstm.layer.register_forward_pre_hook(
        lambda _, inputs: seen.append((torch.is_autocast_enabled("cpu"), inputs[0].data.dtype))
    )
    with torch.autocast("cpu", torch.bfloat16):
        lstm.forward_packed(torch.ones(6, 4).bfloat16(), sizes)
        lstm(torch.ones(2, 3, 4).bfloat16())
    assert seen == [(False, torch.float32)] * 2


@pytest.mark.parametrize(
    ("resources", "job", "kind"),
    [("(null)\ngpu:a100:4", "", "cuda"), ("(null)", "", "cpu"), ("gpu:2", "7", "cpu")],
)
def test_a_login_node_locks_what_its_cluster_has(monkeypatch, tmp_path, resources, job, kind):
    Path("sinfo").write_text(f"#!/bin/sh\necho '{resources}'\n")
    Path("sinfo").chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.setenv("DIDASCALIA_DEVICE", "auto")
    monkeypatch.setenv("SLURM_JOB_ID", job)
    if not job:
        monkeypatch.delenv("SLURM_JOB_ID")
    assert device_kind() == kind


def test_the_slurm_profile_names_every_rule_that_asks_for_a_gpu():
    text = "".join(file.read_text() for file in shipped("workflow/rules").glob("*.smk"))
    rules = re.findall(r"(?ms)^rule (\w+):(.*?)(?=^\S)", text)
    named = re.findall(
        r"(\w+): {slurm_partition: gpu", shipped("profiles/slurm/config.yaml").read_text()
    )
    asking = {name for name, body in rules if "gpu=" in body.replace("fast_gpu=", "")}
    heirs = {heir for name, heir in re.findall(r"use rule (\w+) as (\w+)", text) if name in asking}
    assert set(named) == asking | heirs

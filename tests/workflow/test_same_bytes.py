"""No output depends on the cores, the rest of the grid, the order of jobs, or what a cache held."""

import re

import pytest

from didascalia.storage.files import file_digest
from support import every_rule

pytestmark = pytest.mark.slow


def digests(project):
    """Of every output's files, its manifest among them, and of all that is published."""
    folders = [*project.outputs("*/*.*"), project.folder / "results"]
    files = [path for folder in folders for path in folder.rglob("*") if path.is_file()]
    return {str(path.relative_to(project.folder)): file_digest(path) for path in files}


def jobs(output):
    return re.findall(r"\[(\S+ \S+)\] done", output)


def test_two_runs_from_empty_caches_give_the_same_bytes(every_output, host, tmp_path):
    second = every_rule.create(tmp_path / "another place", host)
    # Another grid goes first, and its shards fill the caches from other batches.
    second.change("grid", {"languages": "de", "shards": 1, "recipes": "aligned"})
    second.change("systems", {})
    second.change("corpus.shard_size", 7)
    second.run("snakemake features embeddings --cores 1")
    second.change("corpus", every_rule.STUDY["corpus"])
    output = second.run("snakemake train --cores 3")  # a lone cell
    second.change("grid", every_rule.STUDY["grid"])
    second.change("systems", every_rule.STUDY["systems"])
    output += second.run("snakemake --cores 1")
    order = jobs((every_output.folder / "output.txt").read_text())
    assert jobs(output) != [job for job in order if job in jobs(output)]

    expected, found = digests(every_output), digests(second)
    afterwards = re.compile(
        r"score_similarity|@drawn|@xm|captions\.zip|images\.tgz"
    )  # made in the first project alone
    expected = {name: sha for name, sha in expected.items() if not afterwards.search(name)}
    assert len(expected) > 300
    assert [name for name, sha256 in expected.items() if found.get(name) != sha256] == []

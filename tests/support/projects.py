"""Projects in which tests drive the real `snakemake` and `dvc`."""

import copy
import os
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

from ruamel.yaml import YAML

from didascalia.data.sources.scenes import Scene
from didascalia.pipeline.flow import shipped
from didascalia.pipeline.project.create import COPIED, IGNORED

PIXELS = {"encoder": {"name": "pixels"}, "decoder": {"width": 16}}
TINY = {
    "source": {"kind": "shapes", "train_images": 40, "held_out_images": 12},
    "corpus": {"shard_size": 40},
    "languages": {"it": {"existing": "shapes", "text": {"kind": "shapes"}}},
    "skipgram": {"words": 2000},
    "recipes": {
        "paper": PIXELS
        | {"training": {"epochs": 40, "batch_size": 8, "bfloat16": False}, "search": {"beam": 3}}
    },
    "grid": [
        {"languages": ["en"], "shards": [1], "recipes": ["paper"]},
        {"languages": ["it"], "shards": [1], "recipes": ["paper"], "embeddings": ["skipgram"]},
    ],
}
GIT = {f"GIT_{who}_{what}": "test" for who in ("AUTHOR", "COMMITTER") for what in ("NAME", "EMAIL")}


def changed(path, value, study=TINY):
    """A copy of `study` with one setting changed. A number in `path` picks from a list."""
    study = node = copy.deepcopy(study)
    *parents, last = path.split(".")
    for key in parents:
        node = node[int(key)] if isinstance(node, list) else node.setdefault(key, {})
    node[last] = value
    return study


def own_data(folder, count=40):
    """Photographs of shapes in `folder`, their captions beside it, and the source of both."""
    folder.mkdir()
    scenes = {f"{number}.png": Scene.named(str(number)) for number in range(count)}
    for name, scene in scenes.items():
        scene.draw().resize((32, 32)).save(folder / name)
    captions = folder.with_name("captions.csv")
    captions.write_text("".join(f"{n},{scene.caption('en', 0)}\n" for n, scene in scenes.items()))
    return {
        "kind": "own",
        "captions": str(captions),
        "images": str(folder),
        "dev": 0.2,
        "test": 0.2,
        "duplicates": "identical",  # the shapes all look alike
    }


def write_params(folder, study):
    yaml = YAML()
    yaml.representer.ignore_aliases = lambda _: True
    yaml.dump({"study": "tiny", "studies": {"tiny": study}}, folder / "params.yaml")


class Project:
    """Its commands find no Java, which saves seconds, unless `java` is set.

    Those of `run` start warm, unless `warm` is unset. Those of `start` start as a user's do.
    """

    stand_ins = None  # the folder of warm.py's

    def __init__(self, folder):
        self.folder, self.java, self.warm, self.variables = folder, False, True, {}
        self.scores = folder / "results/tiny/scores.csv"

    @classmethod
    def create(cls, folder, study=TINY):
        for name in COPIED:
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(shipped(name), folder / name)
        (folder / ".gitignore").write_text("\n".join(IGNORED))
        write_params(folder, study)
        return cls(folder)

    def copy(self, folder):
        return Project(Path(shutil.copytree(self.folder, folder, copy_function=shutil.copyfile)))

    def change(self, path, value):
        study = YAML(typ="safe").load(self.folder / "params.yaml")["studies"]["tiny"]
        write_params(self.folder, changed(path, value, study))

    def environment(self, warm=False):
        tools = Path(os.environ["DIDASCALIA_CACHE"]) / "tools"
        if not tools.exists():
            tools.mkdir(parents=True)
            for name in ("git", "bash", "sh", "env", "uname", "which"):  # Slurm's plugin runs which
                if program := shutil.which(name):
                    (tools / name).symlink_to(program)
        path = [Path(sys.executable).parent, os.environ["PATH"] if self.java else tools]
        path = [self.stand_ins, *path] if warm and self.stand_ins else path
        return os.environ | GIT | {"PATH": os.pathsep.join(map(str, path))} | self.variables

    def start(self, command, warm=False):
        return subprocess.Popen(
            shlex.split(command),
            cwd=self.folder,
            env=self.environment(warm),
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            start_new_session=True,
        )

    def run(self, command, fails=False):
        process = self.start(command, self.warm)
        output = process.communicate(timeout=500)[0]
        assert bool(process.returncode) == fails, output
        assert "Traceback" not in output, output
        assert "leaked semaphore" not in output, output
        return output

    def computed(self, command="snakemake"):
        """The jobs that `command` did, as `rule name`, without the digests in labels."""
        jobs = re.findall(r"\[(\S+ \S+)\] done \(", self.run(command))
        return {re.sub(r"_[0-9a-f]{6}\b", "", job) for job in jobs}

    def outputs(self, pattern):
        return sorted(self.folder.glob(f"data/tiny/[!.]*/{pattern}"))


def rules(jobs):
    return {job.split()[0] for job in jobs}

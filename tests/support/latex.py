"""LaTeX in the current folder. A test that needs it skips where it is not installed."""

import shutil
import subprocess
from pathlib import Path

import pytest


def run_latex(program, file):
    if not shutil.which(program):
        pytest.skip("LaTeX is not installed")
    done = subprocess.run([program, file], capture_output=True, stdin=subprocess.DEVNULL)
    printed = done.stdout.decode(errors="replace")
    assert done.returncode == 0, printed
    return printed


# The type size and column of ACL's style.
TWO_COLUMNS = (
    r"\documentclass[11pt,twocolumn]{article}\usepackage{graphicx}"
    r"\setlength{\textwidth}{16cm}\setlength{\columnsep}{0.6cm}"
)


def compile_article(body, kind=r"\documentclass{article}"):
    """What the last pass over a bare article printed."""
    start = kind + r"\usepackage{booktabs}\bibliographystyle{plain}\begin{document}"
    Path("paper.tex").write_text(f"{start}\n{body}\n\\end{{document}}\n", "utf-8")
    printed = run_latex("pdflatex", "paper")
    if r"\bibliography{" not in body:
        return printed
    assert "Warning" not in run_latex("bibtex", "paper")
    run_latex("pdflatex", "paper")
    return run_latex("pdflatex", "paper")

"""The manual's `sh` and `python` examples run as written. `bash` blocks need a cluster, or install things."""

import os
import re
import shutil
import subprocess
import sys

import pytest

from tests.commands import ROOT, SAMPLES, mrpca

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```$", page.read_text(), re.M | re.S)


@pytest.fixture
def checkout(tmp_path, monkeypatch):
    shutil.copytree(SAMPLES, tmp_path / "sample_data")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PATH", os.path.dirname(sys.executable) + os.pathsep + os.environ["PATH"])


@pytest.mark.parametrize("page", [p for p in PAGES if blocks(p, "(?:sh|python)")], ids=lambda page: page.name)
def test_examples_run(checkout, page):
    for language, command in (("sh", ["sh", "-ec"]), ("python", [sys.executable, "-c"])):
        done = subprocess.run([*command, "".join(blocks(page, language))], capture_output=True, text=True)
        assert done.returncode == 0, done.stderr


def test_the_readmes_transcript_is_what_the_program_prints(checkout):
    (transcript,) = blocks(ROOT / "README.md", "console")
    command, _, printed = transcript.partition("\n")
    assert mrpca(*command.split()[2:]).stdout == printed


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\((?!https?:)([^)#]+)", page.read_text())
    assert [target for target in targets if not (page.parent / target).exists()] == []

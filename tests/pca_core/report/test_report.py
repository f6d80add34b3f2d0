import html
import re
import sys

import matplotlib
import numpy as np
import pandas as pd
import pytest

import pca_core
from pca_core import InputError, report
from pca_core.report import canvas
from scripts import browser
from tests.reference import S, correlated

pytestmark = pytest.mark.filterwarnings("error", "ignore::pca_core.Note")

NAMES = ["<script>alert(1)</script>", "$x^$", "매출액", "销售额", '"><img src=x>']
FRAME = pd.DataFrame(correlated(80, 5), columns=NAMES).assign(**{"<b>note</b>": "text"})
FRAME.iloc[3, 1] = np.nan


def text_of(page):
    return " ".join(html.unescape(re.sub("<[^>]*>", " ", page.partition("<body>")[2])).split())


def browse(path):
    """The document as Chromium built it, and what it wrote to its console."""
    done = browser.visit(path, "--dump-dom", "--enable-logging=stderr")
    return done.stdout, [line for line in done.stderr.splitlines() if ":CONSOLE" in line]


@pytest.mark.skipif(not browser.CHROMIUM, reason="needs chromium on PATH")
def test_in_a_browser_names_are_text_and_the_console_is_quiet(tmp_path):
    frame = FRAME.join(pd.DataFrame(np.random.default_rng(0).normal(size=(80, 25))) / 1000)
    report.write(pca_core.fit(frame, components=5, scale=False), tmp_path / "r.html", frame, NAMES[0])
    document, console = browse(tmp_path / "r.html")
    assert console == []
    assert document.count("<svg") == 6
    assert not re.search("<(script|img|b)[ >]", re.sub('title="[^"]*"', "", document))
    assert all(name in text_of(document) for name in frame.columns[:6])

    # The same check would hear of a page that reached for anything.
    page = (tmp_path / "r.html").read_text("utf-8").replace("<body>", '<body><img src="beside.png">')
    (tmp_path / "loud.html").write_text(page, "utf-8")
    assert browse(tmp_path / "loud.html")[1]


def test_the_figures_are_the_models_and_the_file_stands_alone():
    page = report.html(pca_core.fit(FRAME, components=2), FRAME)
    R = FRAME[NAMES].fillna(FRAME[NAMES].mean()).corr()
    text = text_of(page)
    assert f"{np.linalg.eigvalsh(R)[-2:].sum() / 5:.1%}" in text
    assert "<b>note</b> text" in text
    assert "$x^$ 1 1.2%" in text
    assert "80 sampled rows" in text
    assert {"$x^$", "매출액", "销售额"} <= set(re.findall("<text[^>]*>([^<]*)</text>", page))
    assert all(link.startswith(("#", "data:")) for link in re.findall(r'(?:href="|src="|url\()(.{5})', page))


def test_the_same_model_gives_the_same_file_under_any_matplotlibrc():
    model = pca_core.fit(S)
    with matplotlib.rc_context({"text.usetex": True, "axes.facecolor": "black"}):
        styled = report.html(model)
    assert styled == report.html(model)
    assert "--data" in styled


@pytest.mark.parametrize("with_rows", [False, True])
@pytest.mark.parametrize(
    ("options", "said"),
    [
        ({"components": 1}, "The first component"),
        ({"components": 3, "rotate": "promax"}, "The pattern"),
        ({"components": 2, "sketch": "sign"}, "overestimate"),
        ({"kernel": "rbf"}, "Kernel PCA"),
        ({"missing": "drop", "center": False}, "1 of them had a gap"),
    ],
)
def test_every_kind_of_model(options, said, with_rows):
    text = text_of(report.html(pca_core.fit(FRAME, **options), FRAME if with_rows else None))
    assert said in text
    assert not re.search(r"\bnan\b", text)


def test_a_wide_report_stays_small():
    X = np.random.default_rng(0).normal(size=(40, 10_000))
    page = report.html(pca_core.fit(X, components=15, passes=1), X)
    assert "24 leading columns of 10,000" in page
    assert len(page) < 1_000_000


def test_many_rows_are_sampled():
    X = correlated(3000, 3)
    assert "2,000 sampled rows" in report.html(pca_core.fit(X), X)


def test_labels_keep_apart():
    heights = canvas._spread(np.array([0.0, 0.01, 0.5, 0.99, 0.99, 1.0]))
    assert np.diff(heights).min() >= canvas.LABEL_GAP - 1e-12
    assert 0 <= heights[0] < heights[-1] <= 1


def test_a_missing_library_is_named(monkeypatch):
    monkeypatch.setitem(sys.modules, "matplotlib", None)
    with pytest.raises(InputError, match=r"needs matplotlib: pip install .*'/.*\[report\]'"):
        report.html(pca_core.fit(S))


def test_a_histogram_of_huge_scores_that_hardly_differ():
    X = correlated(60, 5)
    X -= X.mean(axis=0)
    assert "60 sampled rows" in report.html(pca_core.fit(X + 1e15, components=1, center=False), X + 1e15)
    assert "1 sampled row" in report.html(pca_core.fit(X, components=1), X[:1] * 1e17)

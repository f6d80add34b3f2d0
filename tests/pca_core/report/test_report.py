import html
import re
import sys
from itertools import combinations

import matplotlib
import numpy as np
import pandas as pd
import pytest
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from matplotlib.path import Path
from matplotlib.text import Annotation
from numpy.testing import assert_allclose
from sklearn.datasets import load_wine

import pca_core
from pca_core import InputError, report
from scripts import browser
from tests.commands import mrpca
from tests.reference import S, correlated, mixed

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
    assert document.count("<svg") == 11
    assert not re.search("<(script|img|b)[ >]", re.sub('title="[^"]*"', "", document))
    assert all(name in text_of(document) for name in frame.columns[:6])

    # The same check would hear of a page that reached for anything.
    page = (tmp_path / "r.html").read_text("utf-8").replace("<body>", '<body><img src="beside.png">')
    (tmp_path / "loud.html").write_text(page, "utf-8")
    assert browse(tmp_path / "loud.html")[1]


def test_the_figures_are_the_models_and_the_file_stands_alone():
    page = report.html(pca_core.fit(FRAME, components=2), FRAME)
    R = FRAME[NAMES].corr()
    text = text_of(page)
    assert f"{np.linalg.eigvalsh(R)[-2:].sum() / 5:.1%}" in text
    assert "<b>note</b> text" in text
    assert "$x^$ 1 1.2%" in text
    assert "those of 80 rows" in text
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


def drawn(model, name, **how):
    ax = Figure((7, 7)).add_subplot()
    FigureCanvasAgg(ax.figure)
    report.plot(model, name, ax, **how).figure.canvas.draw()
    return ax, [text for text in ax.texts if isinstance(text, Annotation) and text.get_text()]


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("name", ["circle", "scores"])
def test_each_label_is_at_its_own_arrow_and_overlaps_none(name, seed):
    frame = pd.DataFrame(correlated(45, 10, seed), [f"Row number {i}" for i in range(45)]).add_prefix(
        "Column "
    )
    model = pca_core.fit(frame, components=3)
    ax, labels = drawn(model, name, data=frame, axes=(1, 3))
    boxes = [text.get_window_extent() for text in labels]
    assert not any(a.overlaps(b) for a, b in combinations(boxes, 2))
    points, scores = (
        {text.get_text(): np.array(text.xy) for text in labels},
        model.transform(frame)[["PC1", "PC3"]],
    )
    stretches = [points[column] / scores.corrwith(frame[column]).to_numpy() for column in frame]
    assert_allclose(stretches, [stretches[0]] * 10)
    assert all(ax.viewLim.contains(*point) for point in points.values())
    for row in points.keys() & set(frame.index):
        assert_allclose(points[row], scores.loc[row])


def test_what_is_left_out_is_said():
    X = correlated(100, 30)
    assert re.search(
        r"Arrows show \d+ of 30 columns, the longest first. Left out: x", report.html(pca_core.fit(X), X)
    )
    text = text_of(report.html(pca_core.fit(X, columns="x1,x2,x3")))
    assert "No column was skipped" not in text
    assert "--columns were considered: x1, x2, x3" in text


def test_the_scree_plot_has_the_noise_of_parallel_analysis():
    ax, _ = drawn(pca_core.fit(load_wine().data), "scree")
    (noise,) = (line for line in ax.lines if "Noise" in line.get_label())
    assert_allclose(noise.get_ydata()[:4], [1.590, 1.435, 1.328, 1.239], atol=0.006)


def test_the_worst_rows_are_listed_with_their_causes():
    frame = mixed(3000)[["a", "b", "c"]].set_axis([f"case {i}" for i in range(3000)])
    model = pca_core.fit(frame, components=3)
    frame.loc["case 1234", "b"] = 90
    assert re.search(
        r"The worst rows T2 Q Cause Its share case 1234 \S+ \S+ b 100%",
        text_of(report.html(model, frame, axes="1,2")),
    )


@pytest.mark.parametrize("by", [(), "open"])
def test_the_outliers_are_those_of_transform(by):
    frame = mixed(600)[["a", "b", "c", "open"]].assign(valve=1.0)
    model = pca_core.fit(frame, by=by, components=2)
    frame.loc[76, "valve"] = 2
    text = text_of(report.html(model, frame))
    assert f"Past them: {model.transform(frame, outliers=True).outlier.sum()} of 600 rows" in text
    assert re.search(r"Its share row 77 \S+ \S+ valve 100%", text)


def test_a_groups_ellipse_holds_most_of_it():
    frame = mixed(1500)
    model = pca_core.fit(frame, components=2)
    ax, _ = drawn(model, "scores", data=frame, color="colour")
    rings = [Path(line.get_xydata()) for line in ax.lines if len(line.get_xdata()) == 65]
    assert [text.get_text() for text in ax.get_legend().get_texts()] == ["blue", "green", "red", "white"]
    for ring, (_, scores) in zip(rings, model.transform(frame).groupby(frame.colour), strict=True):
        assert 0.92 < ring.contains_points(scores).mean() < 0.98


@pytest.mark.skipif(not browser.CHROMIUM, reason="needs chromium on PATH")
def test_levels_groups_and_row_names_with_markup_stay_text(tmp_path):
    frame = mixed(50).set_axis([f"</title><img src={i}>" for i in range(50)])
    frame = frame.assign(
        colour="<b>" + frame.colour,
        open=np.where(frame.open, "<script>x</script>", "_$y$"),
        size=frame["size"].astype(str) + "<b>",
    )
    frame.to_csv(tmp_path / "a.csv")
    pca_core.fit(frame, categorical="colour", by="open", supplementary="size,c").save(tmp_path / "m.npz")
    for more in ((), ("--group", "_$y$", "--color", "a", "--label", "colour")):
        mrpca(
            "report",
            tmp_path / "m.npz",
            "--data",
            tmp_path / "a.csv",
            "--axes",
            "1,2",
            *more,
            "-o",
            tmp_path / "r.html",
        )
        document, console = browse(tmp_path / "r.html")
        assert console == []
        assert not re.search("<(script|img|b)[ >]", re.sub('title="[^"]*"', "", document))
        names = (
            ["<b>red", "size=7<b>"]
            if more
            else ["</title><img src=49>", "colour=<b>red", "<script>x</script>", "_$y$"]
        )
        assert all(name in text_of(document) for name in names)
    assert f"those of {(frame.open == '_$y$').sum()} rows" in text_of(document)


@pytest.mark.parametrize(
    ("look", "message"),
    [
        ({"axes": "1,9"}, "PC9"),
        ({"axes": "2"}, "two or more"),
        ({"color": "hue"}, "--color: the data has no column 'hue'"),
    ],
)
def test_a_bad_look_is_refused(look, message):
    with pytest.raises(InputError, match=message):
        report.html(pca_core.fit(FRAME), FRAME, **look)


def test_a_missing_library_is_named(monkeypatch):
    monkeypatch.setitem(sys.modules, "matplotlib", None)
    with pytest.raises(InputError, match=r"needs matplotlib: pip install .*'/.*\[report\]'"):
        report.html(pca_core.fit(S))


def test_a_histogram_of_huge_scores_that_hardly_differ():
    X = correlated(60, 5)
    X -= X.mean(axis=0)
    assert "those of 60 rows" in report.html(pca_core.fit(X + 1e15, components=1, center=False), X + 1e15)
    assert "those of 1 row." in report.html(pca_core.fit(X, components=1), X[:1] * 1e17)

"""Fitting and scoring numeric tables of every shape."""

from __future__ import annotations

import os
import random
from collections.abc import Iterator

from scripts import datasets
from scripts.bench import answers, programs
from scripts.bench.data import (
    ARFF,
    COMMAS,
    CSV,
    DAILY,
    DAYS,
    GZIP,
    LIBSVM,
    ONE_GROUP,
    PARQUET,
    SAVED,
    SMALL_FILES,
    SPARK_GROUPS,
    Data,
)
from scripts.bench.figures import ERROR_RATIO, MAP_RATIO, MEMORY, MEMORY_RATIO, SHUFFLE, TIME_RATIO
from scripts.bench.harness import Case
from scripts.bench.programs import (
    DASK,
    FIT,
    FLOOR,
    INCREMENTAL,
    NUMPY,
    ON_CLUSTER,
    SKLEARN,
    SPARK,
    WEKA,
    Program,
    mrpca,
    on_cluster,
    peer,
    python,
)
from scripts.bench.suites import Cases, suite

BROAD = Data(datasets.paper, 400_000, 200, CSV)
TALL = Data(datasets.paper, 5_000_000, 20, CSV)
TINY = Data(datasets.shop, 150, None, CSV)
SHOP = TINY.but(n=2_000_000)
# Peers fill a gap with the mean, so there we time our default and check them against that policy.
TIMED = FIT.but(answer=None)
FILLED = programs.python(
    "filled", "import jobs; print(jobs.fit(data, missing='mean').explained_variance_ratio.tolist())"
)

FIT_20 = programs.fit("--components 20 --no-scale", tolerance=0.001)
ARPACK = peer("exact", "truncated_pca", "{data} arpack")
RANDOMIZED = peer("scikit-learn, randomized", "truncated_pca", "{data} randomized", tolerance=0.01)
MOST_CELLS = 50_000_000  # of a drawn table
CURRENT = answers.model("state/current.npz")
FLAT = MEMORY_RATIO <= 1.15


@suite
def fit() -> Cases:
    """The default fit against the fastest in-memory recipes, and its memory at ten times the rows."""
    sklearn = SKLEARN.where(TIME_RATIO >= 2)
    for table in BROAD, TALL:
        for form, megabytes in (CSV, 300), (PARQUET, 1000):
            data = table.but(form=form)
            tenfold = FIT.on(data.but(n=10 * data.n)).where(FLAT)
            yield Case(data, [FIT.where(megabytes >= MEMORY), sklearn, NUMPY.where(TIME_RATIO >= 1), tenfold])
    yield Case(TINY, [TIMED, sklearn, NUMPY], reference=FILLED)


@suite
def transform() -> Cases:
    """Read, project and write, with a model fitted beforehand."""
    setup = (FIT.command, f"{SKLEARN.command} pipeline.joblib")
    for data in BROAD, BROAD.but(form=PARQUET), TALL:
        out = f"scores{data.form.suffix}"
        ours = mrpca(f"transform ../model.npz {{data}} -o {out}", answer=answers.scores)
        theirs = peer(
            SKLEARN.name, "sklearn_transform", f"../pipeline.joblib {{data}} {out}", answer=answers.scores
        )
        larger = [ours.but(data=data.but(n=2_000_000), answer=None).where(FLAT)] if data == BROAD else []
        yield Case(data, [ours, theirs.where(TIME_RATIO >= 1.5), *larger], setup=setup)


@suite
def messy() -> Cases:
    """A clean file, and the same with 1% of its cells missing or with decimal commas."""
    variants = BROAD.but(generator=datasets.gappy), BROAD.but(form=COMMAS)
    yield Case(BROAD, [FIT, *(FIT.on(data).where(TIME_RATIO <= 1.5) for data in variants)])


@suite
def peers() -> Cases:
    """Every peer on files of 500 MB and more, and the floor that parsing sets."""
    factors = {SKLEARN: 2, NUMPY: 1, INCREMENTAL: 4, DASK: 8, SPARK: 10}
    others = [program.where(factor <= TIME_RATIO) for program, factor in factors.items()]
    for data in BROAD, BROAD.but(n=500_000, form=PARQUET), TALL:
        floor = [FLOOR.where(TIME_RATIO >= 1 / 1.5)] if data.form == CSV else []
        yield Case(data, [FIT, *others, *floor])


@suite
def paper() -> Cases:
    """The paper's two experiments, more columns and more rows, and then 2,000,000 rows."""
    columns = [(20_000, p) for p in range(200, 801, 100)]
    rows = [(1000 * thousands, 200) for thousands in (30, 50, 100, 200, 300, 400, 2000)]
    for n, p in columns + rows:
        data = BROAD.but(n=n, p=p)
        weka = [WEKA.on(data.but(form=ARFF)).where(TIME_RATIO >= 10)] if n * p**2 <= 2e9 else []
        yield Case(data, [FIT, SKLEARN.where(TIME_RATIO >= 1), *weka])


@suite
def scaling() -> Cases:
    """From 2 to 20 million customers of a shop: linear time and flat memory."""
    sizes = [SHOP.but(n=1_000_000 * millions) for millions in (2, 5, 10, 20)]
    ours = [FIT.on(data).where(1.1 * data.n / SHOP.n >= TIME_RATIO, FLAT) for data in sizes[1:]]
    yield Case(SHOP, [FIT, *ours, *map(SKLEARN.but(answer=None).on, sizes)])


@suite
def shapes() -> Cases:
    """Other shapes, types and layouts, that the defaults were not tuned on."""
    base = BROAD.but(n=400_000, p=50)
    for data in (
        base.but(n=4_000_000, p=5),
        base.but(n=4_000_000, p=5, form=PARQUET),
        base.but(n=7_000, p=3_000, form=PARQUET),
        base.but(generator=datasets.integers),
        base.but(precise=True),
        base.but(form=GZIP),
        base.but(form=SMALL_FILES),
        base.but(n=3_000_000, p=20, form=ONE_GROUP),
        base.but(generator=datasets.annotated),
    ):
        yield Case(data, [FIT, SKLEARN, NUMPY])
    yield Case(base.but(generator=datasets.gappy), [TIMED, SKLEARN, NUMPY], reference=FILLED)


@suite
def interfaces() -> Cases:
    """Each command, from the shell and from Python, on each local runner."""
    on_rows = [*_on_runner("inline"), *_on_runner("local"), *_in_memory(), SKLEARN.but(answer=None)]
    on_model = [
        mrpca("solve ../model.npz -o model.npz", answer=FIT.answer),
        mrpca("show ../model.npz"),
        mrpca("report ../model.npz -o report.html"),
        mrpca("select ../model.npz --count 4"),
    ]
    yield Case(TINY, on_rows + on_model, setup=(FIT.command,))
    yield Case(SHOP, on_rows, setup=(FIT.command,))


def _on_runner(r: str) -> Iterator[Program]:
    yield programs.fit(f"-r {r}", f"mrpca fit, {r}")
    code = f"import jobs; jobs.fit(data, runner='{r}').save('model.npz')"
    yield python(f"jobs.fit, {r}", code, answer=FIT.answer)
    for verb in "transform", "reconstruct":
        yield mrpca(f"{verb} ../model.npz {{data}} -o out.csv -r {r}", f"mrpca {verb}, {r}")
        code = f"import jobs; jobs.{verb}('../model.npz', data, 'out.csv', runner='{r}')"
        yield python(f"jobs.{verb}, {r}", code)
    yield mrpca(f"update state {{data}} -r {r}", f"mrpca update, {r}", answer=CURRENT)


def _in_memory() -> Iterator[Program]:
    read = "import pca_core, pyarrow.csv; table = pyarrow.csv.read_csv(data)"
    score = f"{read}; model = pca_core.load('../model.npz'); scores = model.transform(table)"
    yield python("pca_core.fit", f"{read}; pca_core.fit(table).save('model.npz')", answer=FIT.answer)
    yield python("model.transform", score)
    yield python("model.transform and back", f"{score}; model.inverse_transform(scores)")


@suite
def few_rows() -> Cases:
    """20 exact components of a few hundred very long rows. Errors are against a full SVD."""
    for p, megabytes in (20_000, 400), (4_800, 250):
        ours = FIT_20.but(tolerance=1e-9).where(megabytes >= MEMORY)
        data = Data(datasets.readings, 300, p, SAVED["CSV", "pandas"])
        yield Case(
            data,
            [ours, RANDOMIZED.where(TIME_RATIO >= 2.5)],
            reference=peer("full", "truncated_pca", "{data} full"),
        )


@suite
def wide() -> Cases:
    """Thousands of dense columns. Errors are against ARPACK."""
    sketch = programs.fit(
        "--components 20 --no-scale --mode randomized", "mrpca fit, randomized", tolerance=0.001
    )
    data = Data(datasets.low_rank, 12_000, 4_500, SAVED["Parquet", "pandas"])
    exact = FIT_20.but(tolerance=1e-9).where(MEMORY <= 1200)
    yield Case(data, [exact, RANDOMIZED.where(TIME_RATIO >= 1.3)], reference=ARPACK)
    yield Case(data, [sketch, RANDOMIZED.where(TIME_RATIO >= 2.5)], reference=ARPACK)
    small = FIT_20.but(name="mrpca fit --memory 600M", command=f"{FIT_20.command} --memory 600M").where(
        MEMORY <= 600
    )
    data = Data(datasets.low_rank, 20_000, 8_000, SAVED["Parquet", "Polars"])
    yield Case(data, [FIT_20, RANDOMIZED.where(TIME_RATIO >= 2), small], reference=ARPACK)
    data = Data(datasets.low_rank, 20_000, 10_000, SPARK_GROUPS)
    yield Case(data, [FIT_20, RANDOMIZED.where(TIME_RATIO >= 2), small], reference=ARPACK)
    yield Case(BROAD.but(n=7_000, p=3_000), [FIT, NUMPY.where(TIME_RATIO >= 1.5), SKLEARN])


@suite
def flat() -> Cases:
    """A flat spectrum, by default and for 20 components. Errors are against NumPy."""
    data = Data(datasets.noise, 7_000, 6_000, SAVED["Parquet", "Polars"])
    ours = [
        programs.fit(options, f"mrpca fit {options}", tolerance=0.001) for options in ("", "--components 20")
    ]
    yield Case(data, [*ours, NUMPY], reference=NUMPY.but(name="exact"))


@suite
def vectors() -> Cases:
    """128 components of float32 embeddings, and their scores as lists. Errors are against float64."""
    options = "--components 128 --no-scale"
    ours, theirs = (
        programs.fit(options, tolerance=1e-6),
        peer("faiss", "faiss_pca", "{data} 128", "faiss", tolerance=0.1),
    )
    exact = peer("float64", "vectors_reference", "{data}")
    for p, ratio in (768, 1.5), (384, 2), (512, 2):
        data = Data(datasets.embeddings, 300_000, p, SAVED["Parquet", "pandas"])
        yield Case(data, [ours.where(MEMORY <= 500), theirs.where(ratio <= TIME_RATIO)], reference=exact)
    data, setup = data.but(p=768), (ours.command, f"{theirs.command} matrix.faiss")
    ours = mrpca("transform ../model.npz {data} --vector scores -o scores.parquet", answer=answers.scores)
    arguments = "../matrix.faiss {data} scores.parquet"
    theirs = peer(
        "Polars + faiss", "faiss_transform", arguments, "faiss", answer=answers.scores, tolerance=0.02
    )
    yield Case(data, [ours.where(MEMORY <= 500), theirs.where(TIME_RATIO >= 1.5)], setup=setup)


@suite
def drawn() -> Cases:
    """Twenty tables of random shape, format, type and writer. MRPCA_DRAW, a number, draws others."""
    rng = random.Random(int(os.environ.get("MRPCA_DRAW", 0)))
    for _ in range(20):
        n = p = MOST_CELLS
        while n * p > MOST_CELLS:
            n, p = (round(low * (high / low) ** rng.random()) for low, high in ((50, 5e6), (5, 1e5)))
        form, writer = rng.choice([key for key in SAVED if key[1] != "DuckDB" or p <= 20_000])
        generators = [datasets.low_rank, datasets.singles, datasets.readings, datasets.counts]
        data = Data(
            rng.choice(generators + [datasets.embeddings] * (form == "Parquet" and p <= 4096)),
            n,
            p,
            SAVED[form, writer],
        )
        k, out = min(10, p - 1), f"scores{data.form.suffix[data.form.suffix.index('.') :]}"
        ours = programs.fit(f"--components {k} --no-scale")
        theirs = peer(SKLEARN.name, "any_pca", f"{{data}} {k}", tolerance=0.01).where(TIME_RATIO >= 1)
        yield Case(data, [ours, theirs])
        setup, ours = (
            (ours.command, f"{theirs.command} pca.joblib"),
            mrpca(f"transform ../model.npz {{data}} -o {out}", answer=answers.scores),
        )
        theirs = peer(
            SKLEARN.name,
            "sklearn_transform",
            f"../pca.joblib {{data}} {out}",
            answer=answers.scores,
            tolerance=0.05,
        )
        yield Case(data, [ours, theirs.where(TIME_RATIO >= 1)], setup=setup)


@suite
def sparse() -> Cases:
    """20 components of 200,000 sparse columns, each within 0.1%. Errors are against ARPACK."""
    theirs = peer("scikit-learn, sparse", "truncated_pca", "{data} arpack 0.01", tolerance=0.01)
    yield Case(
        Data(datasets.topics, 1_000_000, 200_000, LIBSVM),
        [FIT_20.where(MEMORY <= 1000), theirs.where(TIME_RATIO >= 2)],
        reference=ARPACK,
    )


@suite
def kernel() -> Cases:
    """Ten components of a Gaussian kernel on 500 landmarks. Errors are against 3,000 landmarks."""
    data, gamma, k = Data(datasets.curved, 400_000, 20, CSV), 0.05, 10
    options = f"--kernel rbf --gamma {gamma} --components {k} --landmarks 500"
    ours = programs.fit(options, answer=answers.model(attribute="eigenvalues"), tolerance=0.02)
    theirs = peer("Nystroem + PCA", "nystroem_pca", f"{{data}} {gamma} {k} 500", tolerance=0.02)
    yield Case(
        data,
        [
            ours,
            theirs.where(TIME_RATIO >= 2, ERROR_RATIO >= 1),
            ours.on(data.but(n=5_000_000)).where(MEMORY <= 500),
        ],
        reference=peer("dense", "kernel_reference", f"{{data}} {gamma} {k} 3000"),
    )


@suite
def update() -> Cases:
    """The last day of a year: fitted alone, and added to the other 364. Errors are against a fresh fit."""
    last = DAYS[-1]
    setup = (
        "cp -rl {data} days",
        f"mv days/{last} .",
        "mrpca update yesterday days",
        f"mv {last} days",
        "cp -a yesterday today",
        "mrpca update today days",
    )
    nightly = mrpca("update state ../days", answer=CURRENT)
    yield Case(
        Data(datasets.paper, 365 * 5000, 200, DAILY),
        [
            mrpca(f"fit ../days/{last} -o model.npz", "mrpca fit, that day alone"),
            nightly.but(name="mrpca update, one new day", before=("cp -a ../yesterday state",)).where(
                TIME_RATIO <= 2
            ),
            nightly.but(name="mrpca update, nothing new", before=("cp -a ../today state",)),
        ],
        reference=NUMPY.but(name="exact"),
        setup=setup,
    )


@suite
def analyst() -> Cases:
    """The report and the selection of 20 columns, against the fit that they start from."""
    commands = "report ../model.npz -o report.html", "select ../model.npz --count 20 --method forward"
    after = [mrpca(command).where(TIME_RATIO <= 3) for command in commands]
    yield Case(BROAD.but(n=20_000, p=800), [FIT, *after], setup=(FIT.command,))


@suite
def hadoop() -> Cases:
    """Against a line-by-line mrjob PCA, if the single-node cluster is running. Memory is the launcher's."""
    uri, env = "hdfs:///tmp/mrpca-bench.csv", "{root}/build/node-env.tar.gz"
    job = f"{uri} -r hadoop --archives {env}#env --python-bin env/bin/python"
    ours = mrpca(f"fit {job} -o model.npz -v", answer=answers.model())
    theirs = peer("mrjob, line by line", "mrjob_pca", f"{job} --no-bootstrap-mrjob", needs="mrjob")
    yield Case(
        BROAD.but(n=1_400_000),
        [on_cluster(ours).where(SHUFFLE <= 0.01), on_cluster(theirs).where(TIME_RATIO >= 2, MAP_RATIO >= 3)],
        setup=(
            "make -C {root} node-env",
            f"{ON_CLUSTER} hadoop fs -put -f {{data}} {uri}",
        ),
        teardown=(f"{ON_CLUSTER} hadoop fs -rm -f -skipTrash {uri}",),
    )

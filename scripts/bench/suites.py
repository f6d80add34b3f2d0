"""What is measured, and the targets. A suite is a function that yields cases."""

from __future__ import annotations

from collections.abc import Callable, Iterator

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

Cases = Iterator[Case]
SUITES: dict[str, Callable[[], Cases]] = {}

BROAD = Data(datasets.paper, 400_000, 200, CSV)
TALL = Data(datasets.paper, 5_000_000, 20, CSV)
TINY = Data(datasets.shop, 150, None, CSV)
SHOP = TINY.but(n=2_000_000)

FIT_20 = programs.fit("--components 20 --no-scale", tolerance=0.01)
ARPACK = peer("exact", "truncated_pca", "{data} arpack")
CURRENT = answers.model("state/current.npz")
FLAT = MEMORY_RATIO <= 1.15


def suite(function: Callable[[], Cases]) -> Callable[[], Cases]:
    SUITES[function.__name__] = function
    return function


@suite
def fit() -> Cases:
    """The default fit against the fastest in-memory recipes, and its memory at ten times the rows."""
    sklearn = SKLEARN.where(TIME_RATIO >= 2)
    for table in BROAD, TALL:
        for form, megabytes in (CSV, 300), (PARQUET, 1000):
            data = table.but(form=form)
            tenfold = FIT.on(data.but(n=10 * data.n)).where(FLAT)
            yield Case(data, [FIT.where(megabytes >= MEMORY), sklearn, NUMPY.where(TIME_RATIO >= 1), tenfold])
    yield Case(TINY, [FIT, sklearn, NUMPY])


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
    yield Case(SHOP, [FIT, *ours, *map(SKLEARN.on, sizes)])


@suite
def shapes() -> Cases:
    """Other shapes, types and layouts, that the defaults were not tuned on."""
    base = BROAD.but(n=400_000, p=50)
    for data in (
        base.but(n=4_000_000, p=5),
        base.but(n=4_000_000, p=5, form=PARQUET),
        base.but(n=7_000, p=3_000),
        base.but(n=7_000, p=3_000, form=PARQUET),
        base.but(generator=datasets.integers),
        base.but(precise=True),
        base.but(form=GZIP),
        base.but(form=SMALL_FILES),
        base.but(n=3_000_000, p=20, form=ONE_GROUP),
        base.but(generator=datasets.gappy),
        base.but(generator=datasets.annotated),
    ):
        yield Case(data, [FIT, SKLEARN, NUMPY])


@suite
def interfaces() -> Cases:
    """Each command, from the shell and from Python, on each local runner."""
    on_rows = [*_on_runner("inline"), *_on_runner("local"), *_in_memory(), SKLEARN]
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
def wide() -> Cases:
    """20 components of 10,000 dense columns, against randomized PCA. Errors are against ARPACK."""
    theirs = peer("scikit-learn, randomized", "truncated_pca", "{data} randomized", tolerance=0.01)
    yield Case(
        Data(datasets.low_rank, 20_000, 10_000, SPARK_GROUPS),
        [FIT_20, theirs.where(TIME_RATIO >= 2, MEMORY_RATIO >= 5)],
        reference=ARPACK,
    )


@suite
def sparse() -> Cases:
    """20 components of 200,000 sparse columns, each within 1%. Errors are against ARPACK."""
    theirs = peer("scikit-learn, sparse", "truncated_pca", "{data} arpack 0.01", tolerance=0.01)
    yield Case(
        Data(datasets.topics, 1_000_000, 200_000, LIBSVM),
        [FIT_20.where(MEMORY <= 3000), theirs.where(TIME_RATIO >= 1, TIME_RATIO >= 2)],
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

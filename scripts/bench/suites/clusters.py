"""What a job costs on a cluster, apart from its rows."""

from __future__ import annotations

from scripts import datasets
from scripts.bench.data import CSV, Data
from scripts.bench.figures import TIME_RATIO
from scripts.bench.harness import Case
from scripts.bench.programs import ON_CLUSTER, Program, fit, on_cluster
from scripts.bench.suites import Cases, suite


@suite
def small_job() -> Cases:
    """Against a streaming job of `cat`, if the single-node cluster is running. The nodes have our Python."""
    folder = "hdfs:///tmp/mrpca-bench"
    streaming = "hadoop jar $HADOOP_HOME/lib/hadoop-streaming-*.jar -D mapreduce.job.maps=1"
    cat = Program(
        "cat", f"sh -c '{streaming} -input {folder}/in.csv -output {folder}/$$ -mapper cat -reducer cat'"
    )
    ours = fit().but(command=f"mrpca fit -r hadoop {folder}/in.csv -o model.npz")
    reduced = ours.but(name="with a reducer", command=f"{ours.command} -D mapreduce.job.reduces=1")
    yield Case(
        Data(datasets.shop, 5_000, None, CSV),
        [on_cluster(cat), on_cluster(ours).where(TIME_RATIO <= 1.3), on_cluster(reduced)],
        setup=(
            f"{ON_CLUSTER} hadoop fs -mkdir -p {folder}",
            f"{ON_CLUSTER} hadoop fs -put -f {{data}} {folder}/in.csv",
            on_cluster(ours).command,
        ),
        teardown=(f"{ON_CLUSTER} hadoop fs -rm -r -f -skipTrash {folder}",),
    )

"""Spark ML on every core and on loopback, with the schema given and the vectors cached. Usage: DATA"""

import os
import sys

from pyspark.ml import Pipeline
from pyspark.ml.feature import PCA, StandardScaler, VectorAssembler
from pyspark.sql import SparkSession

os.environ["SPARK_LOCAL_IP"] = "127.0.0.1"
settings = {
    "spark.driver.host": "127.0.0.1",
    "spark.driver.memory": "6g",
    "spark.local.dir": os.getcwd(),
    "spark.ui.enabled": "false",
}
spark = SparkSession.builder.master("local[*]").config(map=settings).getOrCreate()

path = sys.argv[1]
if path.endswith(".parquet"):
    table = spark.read.parquet(path)
else:
    with open(path) as file:
        schema = ", ".join(f"{name} double" for name in file.readline().strip().split(","))
    table = spark.read.csv(path, schema, header=True)

rows = VectorAssembler(inputCols=table.columns, outputCol="x").transform(table).select("x").cache()
stages = [StandardScaler(inputCol="x", outputCol="z"), PCA(k=20, inputCol="z", outputCol="scores")]
print(Pipeline(stages=stages).fit(rows).stages[-1].explainedVariance.toArray().tolist())
spark.stop()

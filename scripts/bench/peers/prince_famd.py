"""prince's factor analysis of mixed data. Usage: DATA"""

import sys

import polars as pl
import prince

frame = (pl.read_csv if sys.argv[1].endswith(".csv") else pl.read_parquet)(sys.argv[1]).to_pandas()
famd = prince.FAMD(n_components=5, random_state=0).fit(frame)
print((famd.percentage_of_variance_ / 100).tolist())

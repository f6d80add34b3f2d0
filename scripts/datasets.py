"""Invented tables of any size, as streams of Arrow record batches.

Memory is flat, and the same arguments give the same rows. A `seed` draws other rows from the same
population.
"""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.random import Generator, default_rng

Batches = Iterator[pa.RecordBatch]

CELLS_PER_BATCH = 16_000_000  # 128 MB of float64
ROWS_PER_BATCH = 250_000
POPULATION = 2016  # seeds what all samples share, such as the weights of the columns


def paper(n: int, p: int, seed: int = 0, decimals: int | None = 4) -> Batches:
    """The paper's simulation: p // 8 independent columns, and the others linear functions of those."""
    h = max(p // 8, 1)
    weights = np.hstack([np.eye(h), default_rng(POPULATION).normal(size=(h, p - h))])
    for rows, rng in _chunks(n, p, seed):
        yield _batch(rng.normal(size=(len(rows), h)) @ weights, decimals)


def shop(n: int, seed: int = 0) -> Batches:
    """A shop's customers, who differ in wealth, activity, thrift and loyalty. Two columns have gaps."""
    regions = pa.array(["north", "south", "east", "west", "islands"])
    for rows, rng in _chunks(n, 12, seed):
        wealth, activity, thrift, loyalty = rng.normal(size=(4, len(rows)))
        noise = iter(rng.normal(scale=0.35, size=(10, len(rows))))
        unknown = iter(rng.random((2, len(rows))) < 0.02)
        numbers = pc.utf8_lpad(pa.array(np.arange(rows.start, rows.stop) + 1).cast(pa.string()), 7, "0")
        yield pa.record_batch(
            {
                "customer_id": pc.binary_join_element_wise("C", numbers, ""),
                "region": regions.take(rng.integers(len(regions), size=len(rows))),
                "income": pa.array(_count(52_000, 0.3, wealth + next(noise)), mask=next(unknown)),
                "basket_value": _amount(45, 0.35, wealth - 0.2 * thrift + next(noise)),
                "yearly_spend": _amount(900, 0.4, 0.8 * wealth + 0.6 * activity + next(noise)),
                "orders": _count(20, 0.4, activity + 0.2 * loyalty + next(noise)),
                "site_visits": _count(110, 0.4, activity + 0.2 * thrift + next(noise)),
                "days_since_order": _count(18, 0.4, -activity + next(noise)),
                "coupons_used": _count(6, 0.45, thrift + 0.3 * activity + next(noise)),
                "discount_percent": _amount(9, 0.35, thrift - 0.2 * wealth + next(noise)),
                "months_as_member": _count(30, 0.4, loyalty + next(noise)),
                "satisfaction": pa.array(
                    np.clip(7 + 1.2 * (loyalty + next(noise)), 1, 10).round(1), mask=next(unknown)
                ),
            }
        )


def low_rank(n: int, p: int, rank: int = 20, seed: int = 0) -> Batches:
    """`rank` factors of falling strength, plus unit noise, at full precision."""
    weights = default_rng(POPULATION).normal(size=(rank, p)) * np.linspace(1, 0.3, rank)[:, None]
    for rows, rng in _chunks(n, p, seed):
        yield _batch(rng.normal(size=(len(rows), rank)) @ weights + rng.normal(size=(len(rows), p)), None)


def singles(n: int, p: int) -> Batches:
    """`low_rank` in float32."""
    for batch in low_rank(n, p):
        yield _batch(batch.to_tensor().to_numpy().astype(np.float32), None)


def readings(n: int, p: int) -> Batches:
    """`low_rank` to four decimals, as an instrument would print it."""
    for batch in low_rank(n, p):
        yield _batch(batch.to_tensor().to_numpy(), 4)


def counts(n: int, p: int) -> Batches:
    """`low_rank` in tenths, as whole numbers."""
    for batch in low_rank(n, p):
        yield _batch(np.rint(10 * batch.to_tensor().to_numpy()).astype(np.int64), None)


def noise(n: int, p: int) -> Batches:
    """Independent columns: a flat spectrum."""
    for rows, rng in _chunks(n, p, 0):
        yield _batch(rng.normal(size=(len(rows), p)), None)


def embeddings(n: int, p: int) -> Batches:
    """One column of float32 lists of length 1, whose eigenvalues fall as 1/i about a common direction."""
    turn = (
        np.linalg.qr(default_rng(POPULATION).normal(size=(p, p)))[0] / np.sqrt(np.arange(1, p + 1))[:, None]
    )
    for rows, rng in _chunks(n, p, 0):
        X = (rng.standard_normal((len(rows), p), np.float32) @ turn.astype(np.float32)) + np.float32(0.05)
        X /= np.linalg.norm(X, axis=1, keepdims=True)
        yield pa.record_batch({"embedding": pa.ListArray.from_arrays(np.arange(0, X.size + 1, p), X.ravel())})


def curved(n: int, p: int, seed: int = 0) -> Batches:
    """Noisy points on a three-dimensional surface that winds through p dimensions: for kernel PCA."""
    population = default_rng(POPULATION)
    frequencies, phases = population.normal(size=(3, p)), population.uniform(0, 2 * np.pi, p)
    for rows, rng in _chunks(n, p, seed):
        surface = np.sin(rng.normal(size=(len(rows), 3)) @ frequencies + phases)
        yield _batch(surface + rng.normal(scale=0.1, size=surface.shape), 4)


def topics(n: int, p: int, nonzeros: int = 50, count: int = 20, seed: int = 0) -> Batches:
    """Sparse rows, as a `topic` and lists of ascending `indices` (from 0) and their `values`.

    The columns form `nonzeros` bands, and a row has one entry in each: half of the time in its topic's
    own column of that band, and otherwise anywhere in it. One more topic than `count` is planted,
    since centring takes one away.
    """
    band = p // nonzeros
    own = default_rng(POPULATION).integers(band, size=(count + 1, nonzeros))
    popularity = np.linspace(3, 1, count + 1)
    for rows, rng in _chunks(n, nonzeros, seed):
        shape = len(rows), nonzeros
        topic = rng.choice(count + 1, size=len(rows), p=popularity / popularity.sum())
        within = np.where(rng.random(shape) < 0.5, own[topic], rng.integers(band, size=shape))
        indices, values = within + band * np.arange(nonzeros), rng.uniform(0.5, 1.5, shape).round(3)
        yield pa.record_batch(
            {
                "topic": topic,
                "indices": pa.FixedSizeListArray.from_arrays(indices.ravel(), nonzeros),
                "values": pa.FixedSizeListArray.from_arrays(values.ravel(), nonzeros),
            }
        )


def integers(n: int, p: int) -> Batches:
    """The paper's data in hundredths, as whole numbers."""
    for batch in paper(n, p):
        yield _batch(np.rint(100 * batch.to_tensor().to_numpy()).astype(np.int64), None)


def gappy(n: int, p: int, share: float = 0.01) -> Batches:
    """The paper's data with a share of its cells missing."""
    rng = default_rng(POPULATION)
    for batch in paper(n, p):
        columns = [pa.array(column.to_numpy(), mask=rng.random(len(batch)) < share) for column in batch]
        yield pa.record_batch(columns, schema=batch.schema)


def holed(n: int, p: int) -> Batches:
    return gappy(n, p, 0.05)


def labelled(n: int, p: int) -> Batches:
    """The paper's data, and ten categories of 3 to 12 levels that follow its first columns."""
    rng = default_rng(POPULATION)
    for batch in paper(n, p):
        for j in range(10):
            noisy = batch.column(j).to_numpy() + rng.normal(size=len(batch))
            codes = np.digitize(noisy, np.linspace(-1.5, 1.5, j + 2))
            batch = batch.append_column(
                f"kind{j}", pa.array([f"level {i}" for i in range(j + 3)]).take(codes)
            )
        yield batch


def shops(n: int, p: int) -> Batches:
    """The paper's data, with each row in one of 1,000 groups at random."""
    rng, names = default_rng(POPULATION), pa.array([f"shop {i}" for i in range(1000)])
    for batch in paper(n, p):
        yield batch.append_column("shop", names.take(rng.integers(1000, size=len(batch))))


def annotated(n: int, p: int) -> Batches:
    """The paper's data beside two text columns, one of which needs quotes in a CSV file."""
    rng = default_rng(POPULATION)
    texts = {
        "status": pa.array(["new", "open", "closed"]),
        "remark": pa.array(["left at the door", "late, but complete", 'marked "fragile"']),
    }
    for batch in paper(n, p):
        for name, choices in texts.items():
            batch = batch.append_column(name, choices.take(rng.integers(len(choices), size=len(batch))))
        yield batch


def _chunks(n: int, p: int, seed: int) -> Iterator[tuple[range, Generator]]:
    """The row numbers of each batch, and a generator of its own."""
    step = max(min(CELLS_PER_BATCH // p, ROWS_PER_BATCH), 1)
    for start in range(0, n, step):
        yield range(start, min(start + step, n)), default_rng([seed, start])


def _batch(X: np.ndarray, decimals: int | None) -> pa.RecordBatch:
    """A matrix as the columns x1, x2, ..."""
    columns = np.ascontiguousarray(X.T if decimals is None else X.round(decimals).T)
    return pa.record_batch(list(columns), names=[f"x{j + 1}" for j in range(len(columns))])


def _amount(median: float, spread: float, score: np.ndarray) -> np.ndarray:
    """A log-normal quantity, to the cent, that rises with `score`."""
    return (median * np.exp(spread * score)).round(2)


def _count(median: float, spread: float, score: np.ndarray) -> np.ndarray:
    return np.rint(_amount(median, spread, score)).astype(np.int64)

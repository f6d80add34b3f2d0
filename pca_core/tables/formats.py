"""Which format a file has. A new format is one module, and one line in FORMATS."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Sequence
from functools import partial

from pca_core.base import parallel
from pca_core.base.names import Names
from pca_core.base.options import Reading
from pca_core.tables.delimited import sniff
from pca_core.tables.delimited.layout import TextLayout
from pca_core.tables.layout import Layout
from pca_core.tables.libsvm import layout as libsvm
from pca_core.tables.listing import File
from pca_core.tables.parquet import layout as parquet
from pca_core.tables.text.head import Head

Sniffer = Callable[[Head, Names, Sequence[Layout]], Layout | None]

# --format -> (whether a file's head is of this format, its layout). The first to recognise a file wins.
FORMATS: dict[str, tuple[Callable[[Head], bool], Sniffer]] = {
    "parquet": (parquet.recognises, parquet.sniff),
    "libsvm": (libsvm.recognises, libsvm.sniff),
    "csv": (lambda head: True, sniff.sniff),
    "tsv": (lambda head: False, sniff.sniff),
}

WAVE = 8  # files sniffed between looks at which layouts keep coming; also, how often one must come
REMOTE_THREADS = 16


def layouts_of(files: Sequence[File], reading: Reading, na_values: Names) -> list[Layout | None]:
    """Each file's layout, or None if it has no rows."""
    threads = REMOTE_THREADS if any(file.is_remote for file in files) else 1
    layouts: list[Layout | None] = []
    while len(layouts) < len(files):
        known = [layout for layout, count in Counter(layouts).most_common(4) if layout and count >= WAVE]
        wave = files[len(layouts) : max(2 * len(layouts), WAVE)]
        layouts += parallel.ordered_map(partial(_layout_of, reading, na_values, known), wave, threads)
    pairs = zip(files, layouts, strict=True)
    bare = [(f, layout) for f, layout in pairs if isinstance(layout, TextLayout) and not layout.has_header][
        :WAVE
    ]
    if len(bare) > 1 and reading.header is None:
        sniff.refuse_shared_first_row(
            [Head(file, reading) for file, _ in bare], [layout for _, layout in bare]
        )
    return libsvm.widened(layouts)


def _layout_of(reading: Reading, na_values: Names, known: Sequence[Layout], file: File) -> Layout | None:
    if not file.size:
        return None
    head = Head(file, reading)
    name = reading.format or next(name for name, (recognises, _) in FORMATS.items() if recognises(head))
    return FORMATS[name][1](head, na_values, known)

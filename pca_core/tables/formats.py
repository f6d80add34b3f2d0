"""Which format a file has. A new format is one folder, and one line in FORMATS."""

from __future__ import annotations

import re
from collections.abc import Callable, Sequence
from typing import NamedTuple

from pca_core.base.errors import InputError
from pca_core.base.names import Names
from pca_core.tables.arrow.columns import Columns
from pca_core.tables.columnar import ipc, orc
from pca_core.tables.columnar.decoder import Screen
from pca_core.tables.delimited import sniff as delimited
from pca_core.tables.delimited.dialect import Dialect
from pca_core.tables.delimited.layout import TextLayout
from pca_core.tables.files import File, each
from pca_core.tables.jsonl import layout as jsonl
from pca_core.tables.layout import Request, Survey
from pca_core.tables.libsvm import layout as libsvm
from pca_core.tables.matrices import arff, market, npy, transposed
from pca_core.tables.parquet import layout as parquet
from pca_core.tables.reading import Reading
from pca_core.tables.text.head import Head
from pca_core.tables.text.lines import Coding
from pca_core.tables.where.condition import Condition


class Format(NamedTuple):
    recognises: Callable[[Head], bool]
    survey: Callable[[Head, Names], Survey]  # given the --na-values
    types: tuple[type, ...] = ()  # its layout, and the dataclasses in that


# By the value of --format. The first to recognise a file wins.
FORMATS = {
    "parquet": Format(parquet.recognises, parquet.survey, (parquet.ParquetLayout, Columns, Screen)),
    "orc": Format(orc.recognises, orc.survey, (orc.OrcLayout,)),
    "arrow": Format(ipc.recognises, ipc.survey, (ipc.IpcLayout,)),
    "npy": Format(npy.recognises, npy.survey, (npy.NpyLayout,)),
    "mtx": Format(market.recognises, market.survey, (market.MarketLayout,)),
    "arff": Format(arff.recognises, arff.survey, (arff.ArffLayout,)),
    "jsonl": Format(jsonl.recognises, jsonl.survey, (jsonl.JsonLayout,)),
    "libsvm": Format(libsvm.recognises, libsvm.survey, (libsvm.LibsvmLayout, Coding)),
    "csv": Format(lambda head: True, delimited.survey, (TextLayout, Dialect, Coding)),
    "tsv": Format(lambda head: False, delimited.survey),
}
LAYOUT_TYPES = (
    transposed.Transposed,
    Request,
    Condition,
    *(type_ for format in FORMATS.values() for type_ in format.types),
)
_REFUSED = {
    rb"Obj\x01": "an Avro file",
    rb"SEQ[\x01-\x06]": "a Hadoop SequenceFile",
    rb"RCF\x01": "a Hive RCFile",
    rb"\x0a\x23\xd7\xce": "in SageMaker's recordIO format",
    rb"\x89LZO": "compressed with LZO",
    rb"\xff\x06\0\0sNaPpY": "in Snappy's framed format, which is not Hadoop's",
}
_ANY_REFUSED = re.compile(b"|".join(b"(%s)" % magic for magic in _REFUSED))


def surveys(files: Sequence[File], reading: Reading, na_values: Names) -> list[Survey]:
    """Each from its own file alone, so that a file reads the same wherever it stands."""

    def survey(file: File) -> Survey:
        if not file.size:
            return Survey()
        _refuse_by_name(head := Head(file, reading))
        name = reading.format or next(name for name, format in FORMATS.items() if format.recognises(head))
        found = FORMATS[name].survey(head, na_values)
        return transposed.survey(found, head, na_values) if reading.transpose else found

    return each(survey, files)


def _refuse_by_name(head: Head) -> None:
    found = _ANY_REFUSED.match(head.start)
    if found or head.file.uri.endswith(".lzo_deflate"):
        what = list(_REFUSED.values())[(found.lastindex or 1) - 1] if found else "compressed with LZO"
        raise InputError(f"{head.file} is {what}, which cannot be read; export it as Parquet, ORC or CSV")

"""A small table, and the same table in each form that must give the same result."""

import gzip

from tests.reference import correlated

X = correlated(60, 3).round(2)
X[0] = [0.5, 1, -0.25]
NAMES = ["id", "height", "weight", "age"]
ROWS = [[f"r{i}", *map(str, row)] for i, row in enumerate(X.tolist())]


def table(rows=ROWS, names=NAMES, delimiter=",", cell=str):
    return "".join(delimiter.join(map(cell, row)) + "\n" for row in [names] * bool(names) + list(rows))


def with_cell(row, text):
    """The table with another weight in one row."""
    return table([[*r[:2], text, r[3]] if i == row else r for i, r in enumerate(ROWS)])


def with_note(*notes):
    return table([[*row, notes[i % len(notes)]] for i, row in enumerate(ROWS)], [*NAMES, "note"])


def inserting(line):
    return table(ROWS[:20]) + line + table(ROWS[20:], []) + line * 3


CLEAN = table()
FORMS = {
    "clean": CLEAN,
    "semicolons": table(delimiter=";"),
    "tabs": table(delimiter="\t"),
    "pipes": table(delimiter="|"),
    "aligned": table(delimiter=" ", cell="{:>9}".format),
    "decimal commas": table(delimiter=";").replace(".", ","),
    "decimal commas and tabs": table(delimiter="\t").replace(".", ","),
    "all quoted": table(cell='"{}"'.format),
    "spaces around": table(cell=" {} ".format),
    "spaces and quotes": table(delimiter=", ", cell='"{}"'.format),
    "exponents": table([[row[0], *(f"{float(x):.6E}" for x in row[1:])] for row in ROWS]),
    "short numbers": table([["r0", ".5", "+1", "-.25"], *ROWS[1:]]),
    "CRLF": CLEAN.replace("\n", "\r\n"),
    "CR": CLEAN.replace("\n", "\r"),
    "mixed line ends": "".join(
        line + ["\n", "\r\n", "\r"][i % 3] for i, line in enumerate(CLEAN.splitlines())
    ),
    "no final newline": CLEAN.rstrip(),
    "UTF-8 mark": CLEAN.encode("utf-8-sig"),
    "UTF-16": table(delimiter="\t").replace("\n", "\r\n").encode("utf-16"),
    "UTF-16 big-endian": ("\ufeff" + CLEAN).encode("utf-16-be"),
    "gzip of UTF-16": gzip.compress(CLEAN.encode("utf-16")),
    "blank lines": "\n\n" + inserting("\n"),
    "lines of spaces": inserting("  \t \n"),
    "bare delimiters": inserting(",,,\n"),
    "bare quoted delimiters": inserting('"","","",""\n'),
    "trailing delimiter": CLEAN.replace("\n", ",\n"),
    "trailing delimiter on rows": table([[*row, ""] for row in ROWS]),
    "trailing delimiter on the header": table(names=[*NAMES, ""]),
    "title": "Patients, spring 2026\n\n" + CLEAN,
    "padded title": "Patients,,,\n,,,\n" + CLEAN,
    "export details": "Exported,2026-12-01\nRows,60\nBy,nightly job\n" + CLEAN,
    "padded export details": "Exported,2026-12-01,,\nRows,60,,\n" + CLEAN,
    "groups above the names": ",body,,time\n" + CLEAN,
    "comments": "# made by a script, version 2\n#\n# 1,2,3,4\n" + CLEAN,
    "sep line": "sep=;\n" + table(delimiter=";"),
    "joined with cat": table(ROWS[:20]) + table(ROWS[20:]),
    "delimiters in text": with_note('"a,b"', '"c;d;e;f;g"', "plain"),
    "quotes in text": with_note('"say ""hi"""', '5" disk', "plain"),
    "line breaks in text": with_note('"one\nr9,1,2,3,two"', "plain", '"\r\n"'),
    "a NUL in text": with_note("a\0b", *["plain"] * 99),
    "Spark's escaped quotes": with_note(r'"say \"hi\", ok"', r'"5\" disk"', r'"C:\\"', "plain"),
    "psql": table([], delimiter=" | ")
    + "---+---+---+---\n"
    + table(names=[], delimiter=" | ")
    + "(60 rows)\n",
    "MATLAB comment and DOS ending": "% made by a script\n" + CLEAN + "\x1a",
    "addresses": with_note("192.168.100.100", "10.100.200.250"),
    "a category named All": with_note("Men", "Women", "All"),
    "dates": with_note("2026-01-31", "2026-02-01"),
    "a text column with some numbers": with_note(*(f"A{i}" for i in range(9)), "17"),
}

"""What `help`, editors and errors show of the options."""

import inspect
import pydoc
import re

import numpy as np
import pandas as pd
import pytest

import jobs
import pca_core
from pca_core import InputError
from pca_core.base import keywords, notes
from scripts import keywords as generator
from tests.commands import mrpca, save
from tests.reference import correlated

X = correlated(50, 3)


@pytest.fixture(autouse=True)
def as_a_python_user():
    token = keywords.FLAGS.set(False)
    yield
    keywords.FLAGS.reset(token)


def test_help_shows_each_keyword_with_its_type_default_and_meaning():
    page = pydoc.render_doc(pca_core.fit, renderer=pydoc.plaintext)
    for text in ("components: 'int | str | None' = None", "scale: 'bool' = True", "rotate: rotate the kept"):
        assert text in page


def test_the_types_for_editors_are_up_to_date():
    for path, verbs in generator.FILES.items():
        assert path.read_text() == generator.source(verbs), "run python -m scripts.keywords"


@pytest.mark.parametrize("name", jobs.__all__)
def test_a_signature_has_the_keywords_that_its_verb_takes(name, tmp_path):
    verb, data = getattr(jobs, name), save(tmp_path / "a.csv", "x1,x2,x3\n1,2,4\n2,1,3\n")
    parameters = inspect.signature(verb).parameters.values()
    defaults = {x.name: x.default for x in parameters if x.kind == x.KEYWORD_ONLY}
    assert {"runner", "delimiter", "na_values"} <= defaults.keys()
    given = {"model": pca_core.fit(X), "inputs": data.with_name("none.csv"), "out": tmp_path / "out.csv"}
    with pytest.raises(InputError, match="none.csv"):
        verb(*(given[x.name] for x in parameters if x.name in given), **defaults)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"n_components": 2}, "unknown option 'n_components'; did you mean 'components'?"),
        ({"rotat": "varimax"}, "unknown option 'rotat'; did you mean 'rotate'?"),
        ({"banana": 1}, "unknown option 'banana'"),
        ({"components": 9}, "components is 9, but there are only 3"),
        ({"scale": "no"}, "scale takes a value of type bool, not 'no'"),
        (
            {"min_eigenvalue": 1, "variance": 0.5},
            "variance and min_eigenvalue each say how many components to keep; give one",
        ),
    ],
)
def test_errors_name_keywords(options, message):
    with pytest.raises(InputError, match=f"^{re.escape(message)}$"):
        pca_core.fit(X, **options)


@pytest.mark.parametrize(
    ("written", "spelled"),
    [
        ("use --mode randomized, or fewer --columns", "use mode='randomized', or fewer columns"),
        (
            "--components parallel does not go with --no-scale",
            "components='parallel' does not go with scale=False",
        ),
        ("pass --decimal , if so, or --decimal .", "pass decimal=',' if so, or decimal='.'"),
        ("pass --skip-rows 3 --no-header.", "pass skip_rows=3, header=False."),
        ("pass --exclude 'a b' or --gamma 1e-05.", "pass exclude='a b' or gamma=1e-05."),
        ("pass --exclude note", "pass exclude='note'"),
        ("--exclude the empty column '--mode'", "exclude the empty column '--mode'"),
        (
            "the model's --log: `mrpca solve --log a`; --jobconf",
            "the model's log: `mrpca solve --log a`; --jobconf",
        ),
        ("data/--mode.csv: pass --na-values=-9.5,-1", "data/--mode.csv: pass na_values='-9.5,-1'"),
    ],
)
def test_flags_become_keywords_and_other_text_stays(written, spelled):
    assert jobs.fit  # whose options are known once it is imported
    assert keywords.spelled(written) == spelled


def test_a_verbs_own_parameters_and_its_notes_lose_their_dashes_too():
    with pytest.raises(InputError, match="give some with data$"):
        pca_core.fit(X).plot("scores", color="x1")
    with pytest.warns(pca_core.Note, match="^more passes would"):
        notes.tell(["more --passes would settle it"])


def test_the_advice_works_as_printed_in_python_and_the_command_keeps_its_flags(tmp_path):
    frame = pd.DataFrame(np.vstack([X, [-9999, 1, 1]]), columns=list("abc"))
    frame.to_csv(path := tmp_path / "a.csv", index=False)
    for verb, data in (pca_core.fit, frame), (jobs.fit, path):
        with pytest.raises(InputError, match="pass na_values='-9999', or as_is=True"):
            verb(data)
        assert verb(data, na_values="-9999").missing == {"a": 1}
    assert "pass --na-values=-9999, or --as-is" in mrpca("fit", path, "-o", tmp_path / "m.npz", code=2).stderr

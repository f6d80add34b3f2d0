"""What the import lint cannot say: no module is in a circle, and the library's tests need no jobs."""

import graphlib
import re

import grimp

from tests.commands import ROOT


def test_no_module_imports_itself_by_any_road():
    graph = grimp.build_graph("pca_core", "jobs", cache_dir=None)  # type-only imports included
    imports = {module: graph.find_modules_directly_imported_by(module) for module in graph.modules}
    assert set(graphlib.TopologicalSorter(imports).static_order()) == graph.modules


def test_the_librarys_tests_do_not_import_jobs():
    paths = ROOT.glob("tests/pca_core/**/*.py")
    assert [
        path for path in paths if re.search(r"^\s*(import|from) (tests\.)?jobs", path.read_text(), re.M)
    ] == []

import importlib
import sys

import pytest

IMPORT = "from featsweep_algorithms.core.jit import kernel\n"


@pytest.fixture
def load(tmp_path, monkeypatch):
    """Writes a kernel that uses a callee and a constant from other files, and imports it afresh."""
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)

    def write_and_import(factor, offset):
        files = {
            "jit_callee": f"{IMPORT}@kernel\ndef inner(x): return {factor} * x",
            "jit_constant": f"OFFSET = {offset}",
            "jit_caller": f"{IMPORT}from jit_callee import inner\nfrom jit_constant import OFFSET\n"
            "@kernel\ndef outer(x): return inner(x) + OFFSET",
        }
        for name, text in files.items():
            (tmp_path / f"{name}.py").write_text(text)
            sys.modules.pop(name, None)
        importlib.invalidate_caches()
        return importlib.import_module("jit_caller").outer

    return write_and_import


def test_each_signature_comes_back_from_disk(load):
    first = load(2, 1)
    assert (first(3), first(0.25)) == (7, 1.5)
    again = load(2, 1)
    assert (again(0.25), again(3)) == (1.5, 7)
    assert len(again.stats.cache_hits) == 2
    assert not again.stats.cache_misses


def test_changes_in_other_files_are_noticed(load):
    assert [load(*edit)(3) for edit in ((2, 1), (5, 1), (5, 2))] == [7, 16, 17]

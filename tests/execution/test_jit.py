import shutil
import sys

from tests.support import ROOT
from tests.system.processes import succeed

KERNEL = "from cliquetrust.execution.jit import kernel\n{}\n@kernel\ndef {}():\n    return {}\n"


def test_a_cached_kernel_is_compiled_again_when_its_callee_changes(tmp_path):
    package = shutil.copytree(ROOT / "cliquetrust", tmp_path / "cliquetrust")
    (package / "caller.py").write_text(
        KERNEL.format("from cliquetrust.callee import inner", "outer", "inner()")
    )
    code = "from cliquetrust.caller import outer; print(outer(), len(outer.stats.cache_hits))"

    def result_and_cache_hits(value):
        (package / "callee.py").write_text(KERNEL.format("", "inner", value))
        return succeed([sys.executable, "-B", "-c", code], tmp_path).split()

    assert [result_and_cache_hits(value) for value in (1, 1, 22)] == [["1", "0"], ["1", "1"], ["22", "0"]]


def test_a_warmed_kernel_is_used_where_numba_would_cache_elsewhere(tmp_path):
    """As it does for a user who cannot write in the install."""
    package = shutil.copytree(ROOT / "cliquetrust", tmp_path / "cliquetrust")
    (package / "callee.py").write_text(KERNEL.format("", "inner", 1))
    run = [
        sys.executable,
        "-c",
        "from cliquetrust.callee import inner; inner(); print(len(inner.stats.cache_hits))",
    ]
    assert succeed(run, tmp_path).split() == ["0"]
    assert succeed(run, tmp_path, NUMBA_CACHE_DIR=str(tmp_path / "elsewhere")).split() == ["1"]

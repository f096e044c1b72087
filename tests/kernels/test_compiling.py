import os
import subprocess
import sys

SCRIPT = """\
import sys
import numpy as np
from stokestui.kernels.compiling import kernel

@kernel
def doubled(values):
    return np.array([2 * value for value in values])

print(doubled(np.arange(3.0)).sum(), "numba.np.linalg" in sys.modules)
"""


def test_only_the_first_run_says_that_it_compiles_and_loads_the_compiler(tmp_path):
    (script := tmp_path / "script.py").write_text(SCRIPT)
    places = {"NUMBA_CACHE_DIR": str(tmp_path), "PYTHONPATH": os.pathsep.join(sys.path)}
    first, second = (
        subprocess.run([sys.executable, script], env=os.environ | places, capture_output=True)
        for _ in range(2)
    )
    assert (first.stdout, second.stdout) == (b"6.0 True\n", b"6.0 False\n")
    assert b"Compiling" in first.stderr
    assert not second.stderr

"""The allocator is set for a whole process, so each case has its own."""

import os
import platform
import subprocess
import sys

import pytest

# Prints the page faults of filling 64 MB, once as much has been freed.
REFILL = """
import resource
{first}
from cliquetrust.execution.allocator import reuse_freed_memory

reuse_freed_memory()
import pyarrow as pa

for _ in range(2):
    before = resource.getrusage(resource.RUSAGE_SELF).ru_minflt
    bytearray(64 << 20)
print(resource.getrusage(resource.RUSAGE_SELF).ru_minflt - before, pa.default_memory_pool().backend_name)
"""


def refill(first=""):
    environment = {name: value for name, value in os.environ.items() if not name.startswith("ARROW_")}
    command = [sys.executable, "-c", REFILL.format(first=first)]
    faults, pool = subprocess.check_output(command, env=environment, text=True).split()
    return int(faults), pool


@pytest.mark.skipif(platform.libc_ver()[0] != "glibc", reason="only glibc's allocator is set")
def test_freed_memory_is_reused_unless_the_process_is_someone_elses():
    (own_faults, own_pool), (lent_faults, _) = refill(), refill("import pyarrow")
    assert own_pool == "system"
    assert 10 * own_faults < lent_faults

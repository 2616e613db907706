import pyarrow as pa
import pytest

from cliquetrust.execution import sizing
from cliquetrust.execution.workspace import Parts, Workspace
from cliquetrust.location import Location
from tests.support import ROOT


@pytest.mark.parametrize(
    ("groups", "files"),
    [
        ("0::/jobs/ours", {"jobs/ours/memory.max": "max", "jobs/memory.max": "1000"}),
        ("0::/", {"memory.max": "1000"}),
        ("5:cpu:/other\n4:memory:/yarn/ours", {"memory/yarn/ours/memory.limit_in_bytes": "1000"}),
    ],
    ids=["a parent in version 2", "a container's root", "version 1"],
)
def test_a_control_groups_limit_is_found(tmp_path, groups, files):
    for name, text in {
        "proc/self/cgroup": groups,
        **{f"sys/fs/cgroup/{name}": text for name, text in files.items()},
    }.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(f"{text}\n")
    assert list(sizing.container_limits(tmp_path)) == [1000]


def test_a_clusters_partitions_grow_with_the_data():
    small, large = (
        int(sizing.cluster_settings(rows, 100)["spark.sql.shuffle.partitions"]) for rows in (10**4, 10**9)
    )
    assert (small, 10**9 / large <= sizing.PARTITION_ROWS) == (100, True)


def test_a_large_table_beside_small_ones_is_not_read_in_one_task(jobs):
    workspace = Workspace(Location.of(str(jobs.folder)), jobs.session)
    workspace.one_task = True
    halves = (pa.table({"id": pa.array(range(rows))}) for rows in (10, sizing.ONE_TASK_ROWS))
    tables = [workspace.write(Parts(half.schema, [[half], [half]])) for half in halves]
    assert [table.frame.rdd.getNumPartitions() for table in tables] == [1, 2]


def test_the_shipped_properties_have_the_commands_flags():
    shipped = (ROOT / "conf/local.conf").read_text().split()
    flags = sizing.jvm_settings(light=True)["spark.driver.defaultJavaOptions"].split()
    assert [flag for flag in flags if flag not in shipped and ".jsa" not in flag] == []

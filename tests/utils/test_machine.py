"""What the package learns of the machine."""

import joblib
import pytest

from ktesn._utils import memory
from ktesn._utils.workers import count_threads

GB = 10**9
VERSION_1 = "memory.limit_in_bytes", "memory.usage_in_bytes", "total_inactive_file"
VERSION_2 = "memory.max", "memory.current", "inactive_file"


@pytest.mark.parametrize("limited", ["", "slurm", "slurm/job"])
@pytest.mark.parametrize(
    ("line", "mount", "names"), [("0::", "", VERSION_2), ("4:memory:", "memory", VERSION_1)]
)
def test_free_memory_in_a_nested_cgroup(tmp_path, monkeypatch, limited, line, mount, names):
    limit, use, cache = names
    group = f"sys/fs/cgroup/{mount}/{limited}"
    files = {
        "proc/self/cgroup": f"9:pids:/other\n{line}/slurm/job\n",
        f"sys/fs/cgroup/{mount}/slurm/job/{limit}": "max\n",
        f"{group}/{limit}": f"{2 * GB}\n",
        f"{group}/{use}": f"{19 * GB // 10}\n",
    }
    for name, text in files.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
    monkeypatch.setattr(memory, "ROOT", tmp_path)
    assert memory.available_bytes() == GB // 10
    (tmp_path / group / "memory.stat").write_text(f"anon 7\n{cache} {GB}\n")
    assert memory.available_bytes() == GB + GB // 10


def test_threads_are_counted_as_joblib_counts_cpus(monkeypatch):
    monkeypatch.delenv("OMP_NUM_THREADS", raising=False)
    monkeypatch.setattr(joblib, "cpu_count", lambda: 7)
    assert [count_threads(n) for n in (None, -1, -2, 3)] == [7, 7, 6, 3]

"""How many threads the pool takes."""

import os

import pytest
from support import run_script

from tfops._native import host

VERSION_2 = "30 23 0:26 / /sys/fs/cgroup rw,nosuid shared:4 - cgroup2 cgroup2 rw,nsdelegate\n"
VERSION_1 = (
    "35 30 0:31 /docker/ab /sys/fs/cgroup/cpuset ro - cgroup cgroup rw,cpuset\n"
    "36 30 0:32 /docker/ab /sys/fs/cgroup/c\\040pu ro master:9 - cgroup cgroup rw,cpu,cpuacct\n"
)


def quota_of(root, mounts, groups, files):
    texts = {f"sys/fs/cgroup/{name}": text for name, text in files.items()}
    for name, text in (texts | {"proc/self/mountinfo": mounts, "proc/self/cgroup": groups}).items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(text + "\n")
    return host.read_cpu_quota(os.fsencode(root))


@pytest.mark.parametrize(
    ("group", "files", "expected"),
    [
        ("/", {"cpu.max": "200000 100000"}, 2),
        ("/", {"cpu.max": "150000 100000"}, 2),
        ("/", {"cpu.max": "1000 100000"}, 1),
        ("/", {"cpu.max": "max 100000"}, 0),
        ("/", {"cpu.max": "100000 0"}, 0),
        ("/", {}, 0),
        ("/pod/app", {"pod/cpu.max": "300000 100000", "pod/app/cpu.max": "max 100000"}, 3),
        ("/pod/app", {"pod/cpu.max": "800000 100000", "pod/app/cpu.max": "200000 50000"}, 4),
        ("/pod/app", {"pod/other/cpu.max": "100000 100000"}, 0),
    ],
)
def test_quota_is_the_smallest_on_the_way_to_the_own_group(tmp_path, group, files, expected):
    assert quota_of(tmp_path, VERSION_2, f"0::{group}", files) == expected


@pytest.mark.parametrize(
    ("group", "quota", "expected"),
    [("/docker/ab", 250000, 3), ("/docker/ab", -1, 0), ("/docker/abc", 250000, 0)],
)
def test_quota_of_version_1_is_found_under_a_containers_mount(tmp_path, group, quota, expected):
    groups = f"5:cpuset:/elsewhere\n4:cpu,cpuacct:{group}\n0::/"
    files = {"c pu/cpu.cfs_quota_us": str(quota), "c pu/cpu.cfs_period_us": "100000"}
    assert quota_of(tmp_path, VERSION_1 + VERSION_2, groups, files) == expected


def test_without_proc_there_is_no_quota(tmp_path):
    assert host.read_cpu_quota(os.fsencode(tmp_path)) == 0


@pytest.mark.parametrize(
    ("setting", "named"), [("7", 7), ("99999", 1024), ("0", None), ("-2", None), ("7x", None)]
)
def test_environment_comes_after_the_setting_and_before_the_cpus(setting, named):
    source = """
        from tfops._native import host
        print(host.thread_count(), host.requested_thread_count())
        host.set_thread_count(5)
        print(host.thread_count())
    """
    cpus = len(os.sched_getaffinity(0))
    default = named or min(cpus, host.read_cpu_quota(b"") or cpus)
    assert run_script(source, TF_NUM_INTRAOP_THREADS=setting).stdout == f"{default} 0\n5\n"

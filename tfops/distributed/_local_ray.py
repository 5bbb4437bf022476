"""Joins the Ray that is running, or starts one that talks to nothing but this machine."""

import contextlib
import os
import threading
from collections.abc import Iterator
from typing import Any
from unittest import mock

import ray
from ray._private import accelerators, node, ray_constants, services

_starting = threading.Lock()


@contextlib.contextmanager
def confined() -> Iterator[dict[str, Any]]:
    """Ray nodes that start within it, with the options that it yields, stay on loopback.

    Ray has no public switch for two things. It finds its own address by a route to the internet,
    unless clusters are off. And even with the dashboard and usage statistics off, its API server
    asks the clouds' metadata addresses where it runs, so that process must not start.
    """
    variables = {"RAY_USAGE_STATS_ENABLED": "0", ray_constants.ENABLE_RAY_CLUSTERS_ENV_VAR: "0"}
    # An accelerator whose count is given is not looked for.
    others = accelerators.get_all_accelerator_resource_names() - {"GPU"}
    with (
        mock.patch.dict(os.environ, variables),
        mock.patch.object(ray_constants, "ENABLE_RAY_CLUSTER", False),
        mock.patch.object(node.Node, "start_api_server"),
    ):
        yield {"include_dashboard": False, "num_gpus": 0, "resources": dict.fromkeys(others, 0)}


def ensure_ray() -> None:
    with _starting:
        if ray.is_initialized():
            return
        # RAY_ADDRESS, or the cluster that `ray start` made here.
        if services.get_ray_address_from_environment(None, None) not in (None, "local"):
            ray.init()
            return
        with confined() as options:
            ray.init("local", **options)

"""For a program that has no Ray yet: all that needs Ray's private modules."""

import contextlib
import os
from collections.abc import Iterator
from typing import Any

import ray
from ray._private import accelerators, node, ray_constants, services


@contextlib.contextmanager
def _replaced(owner: object, name: str, value: object) -> Iterator[None]:
    original = getattr(owner, name)
    try:
        setattr(owner, name, value)
        yield
    finally:
        setattr(owner, name, original)


@contextlib.contextmanager
def _exported(name: str, value: str) -> Iterator[None]:
    original = os.environ.get(name)
    try:
        os.environ[name] = value
        yield
    finally:
        if original is None:
            os.environ.pop(name, None)
        else:
            os.environ[name] = original


@contextlib.contextmanager
def confined() -> Iterator[dict[str, Any]]:
    """Ray nodes that start within it, with the options that it yields, stay on loopback.

    Ray has no public switch for two things. It finds its own address by a route to the internet,
    unless clusters are off. And even with the dashboard and usage statistics off, its API server
    asks the clouds' metadata addresses where it runs, so that process must not start.
    """
    # An accelerator whose count is given is not looked for.
    others = accelerators.get_all_accelerator_resource_names() - {"GPU"}
    with (
        _exported("RAY_USAGE_STATS_ENABLED", "0"),
        _exported(ray_constants.ENABLE_RAY_CLUSTERS_ENV_VAR, "0"),
        _replaced(ray_constants, "ENABLE_RAY_CLUSTER", False),
        _replaced(node.Node, "start_api_server", lambda *_, **__: None),
    ):
        yield {"include_dashboard": False, "num_gpus": 0, "resources": dict.fromkeys(others, 0)}


def join_or_start() -> None:
    """Joins the cluster of `ray start`, or starts a Ray that talks to nothing but this machine."""
    if services.get_ray_address_from_environment(None, None) not in (None, "local"):
        ray.init()
        return
    with confined() as options:
        ray.init("local", **options)

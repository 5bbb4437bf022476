"""The CPU, and the logical devices into which it can be split."""

from collections.abc import Sequence
from typing import NamedTuple

from tfops._dispatch import devices


class PhysicalDevice(NamedTuple):
    name: str
    device_type: str


class LogicalDevice(NamedTuple):
    name: str
    device_type: str


class LogicalDeviceConfiguration(NamedTuple):
    """Stands for one logical device. A CPU takes no `memory_limit`."""

    memory_limit: float | None = None


_CPU = PhysicalDevice("/physical_device:CPU:0", "CPU")


def _check_is_cpu(device: PhysicalDevice) -> None:
    if device != _CPU:
        raise ValueError(f"`device` must be {_CPU}, but is {device!r}")


def list_physical_devices(device_type: str | None = None) -> list[PhysicalDevice]:
    """Returns the CPU, unless another type is asked for."""
    return [_CPU] if device_type in (None, "CPU") else []


def list_logical_devices(device_type: str | None = None) -> list[LogicalDevice]:
    """Returns the devices that `device` and RemoteCall can name in this process."""
    count = (devices.logical_cpu_count or 1) * len(list_physical_devices(device_type))
    return [LogicalDevice(f"/device:CPU:{number}", "CPU") for number in range(count)]


def set_logical_device_configuration(
    device: PhysicalDevice, logical_devices: Sequence[LogicalDeviceConfiguration]
) -> None:
    """Splits the CPU into one logical device per item, at any time. They share its memory."""
    _check_is_cpu(device)
    if not logical_devices or any(each != LogicalDeviceConfiguration() for each in logical_devices):
        raise ValueError(
            "`logical_devices` must list one or more LogicalDeviceConfiguration() with no "
            f"`memory_limit`, but is {logical_devices!r}"
        )
    devices.logical_cpu_count = len(logical_devices)


def get_logical_device_configuration(
    device: PhysicalDevice,
) -> list[LogicalDeviceConfiguration] | None:
    """Returns what was set, or None."""
    _check_is_cpu(device)
    count = devices.logical_cpu_count
    return None if count is None else [LogicalDeviceConfiguration()] * count

"""Runs a command in a new network namespace that has only loopback.

Usage: python tools/loopback_only.py COMMAND...

Tests and benchmarks start Ray this way. Where namespaces are not allowed, it exits with 77.
"""

import ctypes
import fcntl
import os
import socket
import struct
import sys
from pathlib import Path

NOT_ALLOWED = 77
_CLONE_NEWUSER, _CLONE_NEWNET = 0x10000000, 0x40000000
_SIOCSIFFLAGS, _IFF_UP = 0x8914, 1


def enter_namespace() -> None:
    user, group = os.geteuid(), os.getegid()
    unshare = ctypes.CDLL(None, use_errno=True).unshare
    if unshare(_CLONE_NEWNET) != 0:  # Only root may. Others can be privileged in a user namespace.
        if unshare(_CLONE_NEWUSER | _CLONE_NEWNET) != 0:
            raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))
        Path("/proc/self/setgroups").write_text("deny")
        Path("/proc/self/uid_map").write_text(f"{user} {user} 1")
        Path("/proc/self/gid_map").write_text(f"{group} {group} 1")
    with socket.socket() as control:
        fcntl.ioctl(control, _SIOCSIFFLAGS, struct.pack("16sH22x", b"lo", _IFF_UP))


if __name__ == "__main__":
    if len(sys.argv) < 2:
        sys.exit(__doc__)
    try:
        enter_namespace()
    except (AttributeError, OSError) as error:
        print(f"cannot make a network namespace: {error}", file=sys.stderr)
        sys.exit(NOT_ALLOWED)
    # No cluster outside the namespace can be reached, so Ray must not look for one.
    os.execvpe(
        sys.argv[1], sys.argv[1:], {**os.environ, "LOOPBACK_ONLY": "1", "RAY_ADDRESS": "local"}
    )

"""What `tox -e posix` and a Mac get."""

import pytest
from support import IS_LINUX_BUILD

import tfops

pytestmark = pytest.mark.skipif(IS_LINUX_BUILD, reason="this build has groups")


def test_joining_a_group_says_that_it_needs_linux():
    for _ in range(2):  # The first refusal leaves nothing behind.
        with pytest.raises(tfops.errors.UnimplementedError, match="need Linux"):
            tfops.cluster.join("g", 0, 1)

"""Makes processes on one machine the tasks of a group, for Send, Recv and RemoteCall."""

from tfops._base.public import publish
from tfops._tasks.membership import Membership, join

__all__ = ["Membership", "join"]

publish(globals())

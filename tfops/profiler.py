"""The time that functions and models take, by op."""

from tfops._base.public import offer

offer(globals(), {"_graph.profiling": "OpTime Profile"})

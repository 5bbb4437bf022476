"""Gives a node with a Python kernel the native op that its `native_form` rule names."""

from tfops._base.errors import OpError
from tfops._dispatch.registry import declared
from tfops._graph.draft import Draft


def use_native_forms(draft: Draft) -> None:
    for node in draft.nodes():
        rule = declared[node.op.name].declaration.native_form
        try:
            form = None if rule is None else rule(node)
        except OpError:  # It is an error only if the node runs.
            continue
        if form is not None:
            draft.fuse([node], form.op, node.outputs, **form.arguments)

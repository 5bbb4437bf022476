"""Writes the program of a chain, in the form that csrc/chains/program.h describes."""

import functools

from tfops._base.dtype import DType
from tfops._graph.draft_nodes import Node, Value
from tfops._graph.passes.chain_links import Link, width_of


class ProgramWriter:
    def __init__(self, rank: int, is_flat: bool) -> None:
        self._rank, self._is_flat = rank, is_flat
        self._lines: list[str] = []
        self._widths: list[int] = []  # Of each step.
        self._steps: dict[Value, int] = {}  # Of the values that the chain makes.
        self._known: dict[str, int] = {}  # The step of each line, so that none comes twice.
        self._given: set[int] = set()
        self.inputs: dict[Value, int] = {}

    def text(self) -> str:
        return "\n".join(self._lines)

    def add(self, node: Node, link: Link) -> None:
        dtype, width = node.result.dtype, self._width(node.result)
        if link.action == "fill":
            step = self._step("fill", dtype, width, *map(self._input, link.operands))
        elif link.action == "spread":
            step = self._operand(link.operands[0], width)
        elif link.action == "columns":
            self._add_columns(node, link)
            return
        elif link.by_rows:
            step = self._step(link.action, dtype, width, self._whole(link.operands[0]))
        else:
            step = self._elementwise(link, dtype, width)
        self._steps[node.result] = step

    def give(self, value: Value) -> None:
        """Makes it the next output, which needs a step of its own that is not an input."""
        step, width = self._steps[value], self._width(value)
        if step in self._given or self._lines[step].startswith(("read", "fill")):
            step = self._new_step(f"columns {value.dtype.name} {width} {step} 0", width)
        self._given.add(step)
        self._step("give" if len(value.shape) == self._rank else "drop", value.dtype, width, step)

    def _width(self, value: Value) -> int:
        """Of a value with the chain's rank, or of a reduction that has dropped the last axis."""
        return 1 if self._is_flat or len(value.shape) < self._rank else width_of(value) or 1

    def _new_step(self, line: str, width: int) -> int:
        self._lines.append(line)
        self._widths.append(width)
        return len(self._lines) - 1

    def _step(self, action: str, dtype: DType, width: int, *numbers: int) -> int:
        line = " ".join(map(str, [action, dtype.name, width, *numbers]))
        if line not in self._known:
            self._known[line] = self._new_step(line, width)
        return self._known[line]

    def _input(self, value: Value) -> int:
        return self.inputs.setdefault(value, len(self.inputs))

    def _operand(self, value: Value, width: int) -> int:
        """The step that has the value, broadcast to that width."""
        step = self._steps.get(value)
        if step is None:
            return self._step("read", value.dtype, width, self._input(value))
        if self._widths[step] == width:
            return step
        return self._step("spread", value.dtype, width, step)

    def _whole(self, value: Value) -> int:
        return self._operand(value, self._width(value))

    def _add_columns(self, node: Node, link: Link) -> None:
        whole, first = self._whole(link.operands[0]), link.first_column
        for part in node.outputs:
            width = self._width(part)
            if part.users or part.is_result:
                self._steps[part] = self._step("columns", part.dtype, width, whole, first)
            first += width

    def _elementwise(self, link: Link, dtype: DType, width: int) -> int:
        steps = [self._operand(each, width) for each in link.operands]
        if link.must_be_alike:
            for step in steps[:-1]:
                self._step("alike", dtype, width, steps[-1], step)
        if link.action == "AddV2":  # AddN has any number of operands.
            return functools.reduce(functools.partial(self._step, "AddV2", dtype, width), steps)
        return self._step(link.action, dtype, width, *steps)

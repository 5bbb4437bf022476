"""Optimizer."""

import reprlib
from collections.abc import Callable, Iterable
from typing import Any

import torch

from tfops._embedding.features import step_features
from tfops._embedding.optimizers import Ftrl
from tfops.torch._bags import EmbeddingBags, can_learn


def _layers_in(modules: Any) -> list[tuple[str, EmbeddingBags]]:
    is_several = isinstance(modules, Iterable) and not isinstance(modules, torch.nn.Module)
    roots = list(modules) if is_several else [modules]
    if not all(isinstance(root, torch.nn.Module) for root in roots):
        raise TypeError(
            "Optimizer: `bags` must be an EmbeddingBags, a model that has some, or a list of "
            f"those, but is {reprlib.repr(modules)}"
        )
    root = torch.nn.ModuleList(roots) if is_several else modules
    return [(path, each) for path, each in root.named_modules() if isinstance(each, EmbeddingBags)]


class Optimizer(torch.optim.Optimizer):
    """Steps the tables of `EmbeddingBags`, each by the rule that it was made with.

    `param_groups` has a group for each table that has a rule, with its `name` and its `lr`. That
    starts as the table's learning rate and from then on decides it, so torch's schedulers work.
    The rule's state is in the tables, and so in the model's `state_dict()`.

    Args:
        bags: An EmbeddingBags, a model that has some, or a list of those.
    """

    def __init__(self, bags: torch.nn.Module | Iterable[torch.nn.Module]) -> None:
        layers = _layers_in(bags)
        names: dict[Any, str] = {}
        for path, layer in layers:
            for name, table in layer._named_tables().items():
                if can_learn(table):
                    names.setdefault(table, f"{path}.{name}" if path else name)
        if not names:
            raise ValueError("Optimizer: `bags` has no table that was made with an `optimizer`")
        self._layers = [layer for _, layer in layers]
        # By name, so that a saved state does not depend on the order of a layer's features.
        self._tables = sorted(names, key=names.__getitem__)
        groups = [
            {"params": [], "name": names[table], "lr": table.optimizer.learning_rate}
            for table in self._tables
        ]
        super().__init__(groups, {"lr": groups[0]["lr"]})

    def add_param_group(self, param_group: dict[str, Any]) -> None:
        if len(self.param_groups) == len(self._tables):
            raise TypeError("Optimizer: it steps only tables; give parameters to one of torch's")
        super().add_param_group(param_group)

    def zero_grad(self, set_to_none: bool = True) -> None:
        """Drops the gradients that wait for a step."""
        for layer in self._layers:
            layer.zero_grad()

    def step(self, closure: Callable[[], Any] | None = None) -> Any:
        """One step of each table that has gradients, from their sum. They are then used up."""
        loss = None
        if closure is not None:
            with torch.enable_grad():
                loss = closure()
        self._set_rates()
        alone = [table for table in self._tables if table._rows.needs_own_call()]
        together = [table for table in self._tables if table not in alone]
        self._step(self._gradients_of(together))
        self._forget(together)
        for table in alone:
            # An error of `on_evict` or of one shard comes after the step, which must not repeat.
            gradients = self._gradients_of([table])
            self._forget([table])
            self._step(gradients)
        return loss

    def _set_rates(self) -> None:
        changes, resting = [], []
        for table, group in zip(self._tables, self.param_groups, strict=True):
            rule, rate = table._settings.optimizer, group["lr"]
            # Ftrl divides by its rate, and warm-ups start at 0.
            if rate == 0 and isinstance(rule, Ftrl):
                resting.append(table)
            elif rate != rule.learning_rate:
                rate = rate.item() if isinstance(rate, torch.Tensor) else rate
                changes.append((table, type(rule)(**{**vars(rule), "learning_rate": rate})))
        for table, rule in changes:
            table.optimizer = rule
        self._forget(resting)

    def _gradients_of(self, tables: list[Any]) -> list[tuple[Any, ...]]:
        return [
            (table._rows, *batch)
            for layer in self._layers
            for table in tables
            for batch in layer._waiting.get(table, ())
        ]

    def _forget(self, tables: list[Any]) -> None:
        for layer in self._layers:
            for table in tables:
                layer._waiting.pop(table, None)

    @staticmethod
    def _step(gradients: list[tuple[Any, ...]]) -> None:
        if gradients:
            step_features(*zip(*gradients, strict=True))

    def __getstate__(self) -> dict[str, Any]:
        return {**super().__getstate__(), "_layers": self._layers, "_tables": self._tables}

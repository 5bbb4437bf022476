"""Trains a small DLRM in PyTorch on raw ids, resumes it, freezes it and serves it.

python examples/train_dlrm.py                  generated clicks; needs the extra `torch`
python examples/train_dlrm.py --form int4      serves rows of 4 bits
"""

import argparse
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import nn

import tfops as tf

DIM, BATCH, USERS, ITEMS = 16, 256, 200, 100
COUNTRIES = np.array(["br", "de", "in", "jp", "ng", "us"])
TABLE_OF = {"user": "users", "item": "items", "history": "items", "country": "countries"}


class Batch(NamedTuple):
    dense: torch.Tensor
    sparse: dict[str, Any]
    clicks: torch.Tensor


def generate_clicks(seed: int, steps: range) -> Iterator[Batch]:
    """Users and items have hidden tastes and 63-bit ids. A batch depends only on its step."""
    world = np.random.default_rng(0)
    tastes, traits = world.normal(size=(USERS, 2)), world.normal(size=(ITEMS, 2))
    user_ids, item_ids = world.integers(2**63, size=USERS), world.integers(2**63, size=ITEMS)
    for step in steps:
        random = np.random.default_rng([seed, step])
        users, items = random.integers(USERS, size=BATCH), random.integers(ITEMS, size=BATCH)
        dense, lengths = random.standard_normal((BATCH, 3), np.float32), random.poisson(3, BATCH)
        history = random.choice(item_ids, lengths.sum())
        scores = 2 * (tastes[users] * traits[items]).sum(axis=1) + dense[:, 0]
        sparse = {
            "user": torch.tensor(user_ids[users, None]),  # A matrix has a bag in each row.
            "item": torch.tensor(item_ids[items, None]),
            "history": (torch.tensor(history), torch.tensor(lengths.cumsum() - lengths)),
            "country": COUNTRIES[users % len(COUNTRIES), None],  # Strings are keys too.
        }
        clicks = torch.tensor(scores > random.logistic(size=BATCH)).float()
        yield Batch(torch.tensor(dense), sparse, clicks)


class DLRM(nn.Module):
    """An MLP over the dot products of each pair of features."""

    def __init__(self, tables: dict[str, Any]) -> None:
        super().__init__()
        by_feature = {feature: tables[name] for feature, name in TABLE_OF.items()}
        self.bags = tf.torch.EmbeddingBags(by_feature, combiner="mean")
        self.pairs = tuple(torch.triu_indices(len(TABLE_OF) + 1, len(TABLE_OF) + 1, 1))
        self.bottom = nn.Sequential(nn.Linear(3, DIM), nn.ReLU())
        self.top = nn.Sequential(
            nn.Linear(DIM + len(self.pairs[0]), 32), nn.ReLU(), nn.Linear(32, 1)
        )

    def forward(self, dense: torch.Tensor, sparse: dict[str, Any]) -> torch.Tensor:
        summary, pooled = self.bottom(dense), self.bags(sparse)
        vectors = torch.stack([summary, *(pooled[feature] for feature in TABLE_OF)], 1)
        products = (vectors @ vectors.mT)[:, self.pairs[0], self.pairs[1]]
        return self.top(torch.cat([summary, products], 1)).squeeze(1)


def loss_of(model: DLRM, batch: Batch) -> torch.Tensor:
    logits = model(batch.dense, batch.sparse)
    return nn.functional.binary_cross_entropy_with_logits(logits, batch.clicks)


class Trainer:
    def __init__(self) -> None:
        rule = tf.optimizers.Adagrad(0.1)
        self.tables = {
            "users": tf.lookup.EmbeddingTable(tf.int64, DIM, optimizer=rule, seed=1),
            "items": tf.lookup.EmbeddingTable(tf.int64, DIM, optimizer=rule, seed=2),
            "countries": tf.lookup.EmbeddingTable(tf.string, DIM, optimizer=rule, seed=3),
        }
        self.model = DLRM(self.tables)
        dense = torch.optim.Adam(self.model.parameters(), 0.01)
        sparse = tf.torch.Optimizer(self.model)
        self.optimizers = [dense, sparse]
        self.schedule = torch.optim.lr_scheduler.ExponentialLR(sparse, 0.998)
        self.parts = {"model": self.model, "dense": dense, "sparse": sparse, "lr": self.schedule}

    def train(self, steps: range) -> None:
        self.model.train()
        for batch in generate_clicks(1, steps):
            for optimizer in self.optimizers:
                optimizer.zero_grad()
            loss_of(self.model, batch).backward()
            for optimizer in self.optimizers:
                optimizer.step()
            self.schedule.step()

    def save(self, path: Path) -> None:
        torch.save({name: part.state_dict() for name, part in self.parts.items()}, path)

    def resume(self, path: Path) -> None:
        for name, state in torch.load(path).items():
            self.parts[name].load_state_dict(state)


def export(trainer: Trainer, form: Any, folder: Path) -> None:
    for name, table in trainer.tables.items():
        table.freeze(form).save(folder / f"{name}.table")
    state = trainer.model.state_dict()
    torch.save({key: state[key] for key in state if not key.startswith("bags.")}, folder / "mlp.pt")


def open_for_serving(folder: Path) -> DLRM:
    """The tables are mapped, so all the processes of a server share one copy."""
    names = set(TABLE_OF.values())
    model = DLRM({name: tf.lookup.load(folder / f"{name}.table", mmap=True) for name in names})
    model.load_state_dict(torch.load(folder / "mlp.pt"), strict=False)
    return model


def report(label: str, model: DLRM) -> None:
    model.eval()
    with torch.inference_mode():
        losses = [loss_of(model, batch) for batch in generate_clicks(2, range(10))]
    print(f"{label}: held-out loss {torch.stack(losses).mean():.6f}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--steps", type=int, default=300)
    forms = "float32", "float16", "bfloat16", "int8", "int4"
    parser.add_argument("--form", choices=forms, default="int8")
    options = parser.parse_args()
    if options.steps < 2:
        parser.error("--steps must be at least 2")
    first_half, second_half = range(options.steps // 2), range(options.steps // 2, options.steps)

    torch.manual_seed(0)
    torch.set_num_threads(1)  # These layers are too small to gain from more.
    with tempfile.TemporaryDirectory() as name:
        folder, trainer = Path(name), Trainer()
        report("untrained", trainer.model)
        trainer.train(first_half)
        trainer.save(folder / "checkpoint.pt")
        report("halfway", trainer.model)
        trainer.train(second_half)
        report("trained", trainer.model)

        resumed = Trainer()
        resumed.resume(folder / "checkpoint.pt")
        resumed.train(second_half)
        report("resumed from halfway", resumed.model)

        export(resumed, options.form, folder)
        report(f"served in {options.form}", open_for_serving(folder))


if __name__ == "__main__":
    main()

import numpy as np
import pytest

from tfops.optimizers import SGD, Adagrad, Adam, Ftrl

torch = pytest.importorskip("torch")

from torch_helpers import DIM, bag, new_layer, new_table, random_batch, snapshot, train  # noqa: E402

from tfops.torch import EmbeddingBags, Optimizer  # noqa: E402

schedulers = torch.optim.lr_scheduler


def plain_layer(**options):
    """A step subtracts the gradient from zeros."""
    return new_layer(optimizer=SGD(1), initializer="zeros", **options)


def firsts(table, *keys):
    return table.lookup(keys).numpy()[:, 0].tolist()


@pytest.mark.filterwarnings("ignore:Sparse invariant")
@pytest.mark.parametrize(
    ("rule", "theirs", "schedule"),
    [
        (SGD, "SGD", lambda each: schedulers.CosineAnnealingLR(each, 3)),
        (Adagrad, "Adagrad", lambda each: schedulers.LambdaLR(each, lambda step: step / 4)),
        (Adam, "SparseAdam", lambda each: schedulers.OneCycleLR(each, 1, 9, cycle_momentum=False)),
    ],
)
def test_shared_table_with_added_gradients_and_a_schedule_trains_as_torchs(rule, theirs, schedule):
    table = new_table(optimizer=rule(0.01))
    rows = torch.tensor(table.lookup(np.arange(30)).numpy())
    twin = torch.nn.EmbeddingBag.from_pretrained(rows, freeze=False, mode="sum", sparse=True)
    towers = EmbeddingBags({"a": table, "b": table}), EmbeddingBags({"c": table})
    optimizers = Optimizer(towers), getattr(torch.optim, theirs)(twin.parameters(), 0.01)
    schedules = list(map(schedule, optimizers))
    for step in range(5):
        for part in range(2):
            a, b, c = (random_batch([step, part, feature]) for feature in range(3))
            ours = *towers[0]({"a": a, "b": b}).values(), towers[1]({"c": c})["c"]
            for pooled in (ours, [twin(*each) for each in (a, b, c)]):
                (torch.cat(pooled, 1) - 1).square().mean().backward()
        for optimizer, each in zip(optimizers, schedules, strict=True):
            optimizer.step()
            optimizer.zero_grad()
            each.step()
    assert table.steps == 5
    np.testing.assert_allclose(table.lookup(np.arange(30)), twin.weight.detach(), atol=1e-5)


@pytest.mark.parametrize("combiner", ["sum", "mean", "sqrtn"])
@pytest.mark.parametrize("kind", ["live", "frozen", "evicting"])
def test_weights_get_the_gradient_of_the_rows_that_were_pooled(combiner, kind):
    (ids, offsets, weights), rows = random_batch(0), torch.randn(30, DIM)
    table = new_table(max_size=30 if kind == "evicting" else None)
    table.insert(np.arange(30), rows)
    layer = EmbeddingBags({"a": table.freeze() if kind == "frozen" else table}, combiner)
    ours, theirs = (weights.double().requires_grad_() for _ in range(2))
    newcomers = {"a": bag(*range(100, 130))}
    pooled = layer({"a": (ids, offsets, ours)})["a"]
    layer(newcomers)
    table.insert(np.arange(30), -rows)
    pooled.square().sum().backward()

    divisors = {"sum": lambda _: 1, "mean": torch.sum, "sqrtn": torch.norm}
    for keys, shares in zip(*(x.tensor_split(offsets[1:]) for x in (ids, theirs)), strict=True):
        if len(keys):
            expected = shares @ rows[keys].double() / divisors[combiner](shares)
            expected.square().sum().backward()
    np.testing.assert_allclose(ours.grad, theirs.grad, rtol=1e-4, atol=1e-4)


def test_asking_for_the_gradient_of_the_weights_leaves_none_for_the_table():
    layer, weights = new_layer(), torch.ones(1, 2, requires_grad=True)
    torch.autograd.grad(layer({"a": (bag(1, 2), None, weights)})["a"].sum(), weights)
    Optimizer(layer).step()
    assert layer.tables["a"].steps == 0


@pytest.mark.parametrize("on_evict", [None, print])
def test_caller_may_refill_its_tensors_before_the_step(on_evict):
    table = new_table(optimizer=SGD(1), initializer="zeros", max_size=9, on_evict=on_evict)
    layer = EmbeddingBags({"a": table})
    batch = torch.tensor([1, 2]), torch.tensor([0, 1]), torch.tensor([2.0, 3.0])
    upstream = torch.tensor([[1.0] * DIM, [10.0] * DIM])
    pooled = layer({"a": batch})["a"]
    for each in batch:
        each.zero_()
    pooled.backward(upstream)
    upstream.zero_()
    Optimizer(layer).step()
    assert firsts(table, 0, 1, 2) == [0, -2, -30]


def test_gradients_are_used_once_and_only_where_the_loss_reaches():
    layer = plain_layer()
    optimizer, (used, unused) = Optimizer(layer), (layer.tables[name] for name in "ac")
    for dropper in (optimizer, layer):
        layer({"a": bag(1)})["a"].sum().backward()
        dropper.zero_grad()
        optimizer.step()
    loss = layer({"a": bag(1), "b": bag(2), "c": bag(3)})["a"].sum()
    optimizer.zero_grad()  # Between forward and backward, as many loops have it.
    loss.backward(retain_graph=True)
    loss.backward()
    optimizer.step()
    optimizer.step()
    assert (firsts(used, 1, 2), used.steps, unused.steps) == ([-2, 0], 1, 0)


def test_tables_that_cannot_learn_stand_beside_those_that_do():
    live, fixed = new_table(), new_table(optimizer=None)
    layer = EmbeddingBags({"fixed": fixed, "live": live, "frozen": live.freeze()})
    optimizer = Optimizer(layer)

    def closure():
        pooled = layer(dict.fromkeys(layer.tables, bag(1)))
        assert [each.requires_grad for each in pooled.values()] == [False, True, False]
        sum(pooled.values()).sum().backward()
        return "loss"

    with torch.no_grad():
        assert optimizer.step(closure) == "loss"
    assert [group["name"] for group in optimizer.param_groups] == ["live"]
    assert (live.steps, fixed.steps, list(layer.parameters())) == (1, 0, [])


def test_bad_rate_changes_nothing_and_keeps_the_gradients():
    layer = plain_layer()
    optimizer = Optimizer(layer)
    sum(layer({"a": bag(1), "c": bag(1)}).values()).sum().backward()
    before = snapshot(layer)
    optimizer.param_groups[0]["lr"], optimizer.param_groups[1]["lr"] = torch.tensor(0.5), -1
    with pytest.raises(ValueError, match="learning_rate"):
        optimizer.step()
    assert (snapshot(layer), layer.tables["a"].optimizer) == (before, SGD(1))
    optimizer.param_groups[1]["lr"] = 3
    optimizer.step()
    assert [firsts(layer.tables[name], 1) for name in "ac"] == [[-0.5], [-3]]


def test_rows_are_admitted_and_expire_by_steps_and_not_by_calls():
    left = []
    layer = plain_layer(
        admit_after=2, steps_to_live=1, on_evict=lambda keys, _: left.extend(keys.numpy())
    )
    optimizer, sizes = Optimizer(layer), []
    for key in (1, 1, 2):
        for _ in range(3):
            sum(layer({"a": bag(key), "b": bag(key)}).values()).sum().backward()
        optimizer.step()
        sizes.append(int(layer.tables["a"].size()))
    assert (sizes, left) == ([0, 1, 0], [1])


def test_ftrl_rests_while_a_schedule_is_at_zero():
    layer = new_layer(optimizer=Ftrl(0.5))
    optimizer = Optimizer(layer)
    train(layer, optimizer, range(2), schedulers.LambdaLR(optimizer, lambda step: step / 2))
    assert (layer.tables["a"].steps, layer.tables["a"].optimizer) == (1, Ftrl(0.25))


def test_failing_on_evict_neither_repeats_nor_loses_a_step():
    def refuse(keys, rows):
        raise OSError("the store is down")

    layer = plain_layer(max_size=1, on_evict=lambda keys, rows: None)
    optimizer, (first, second) = Optimizer(layer), (layer.tables[name] for name in "ac")
    sum(layer({"a": bag(1, 2), "c": bag(1)}).values()).sum().backward()
    first.on_evict = refuse
    with pytest.raises(OSError, match="down"):
        optimizer.step()
    first.on_evict = None
    optimizer.step()
    assert (first.steps, second.steps) == (1, 1)

"""A loaded model in a server: its inputs, threads, versions, memory, forks and pickles."""

import copy
import gc
import multiprocessing
import pickle
import shutil
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from model_support import MODELS, assert_outputs, cases_of, replay
from support import ROOT

import tfops as tf
from tfops._native import tables

TEXT, STATEFUL = MODELS / "text_embedding_pooling", MODELS / "stateful_tables"
every_model = pytest.mark.parametrize("folder", sorted(MODELS.iterdir()), ids=lambda e: e.name)


def load(folder, **options):
    return tf.saved_model.load(folder / "model", **options)


def total_after(model, *movies):
    return int(model.signatures["record"](movie_id=list(movies))["total"])


def test_signature_describes_its_inputs_and_outputs():
    signature = load(TEXT).signatures["serving_default"]
    assert signature.structured_input_signature == (
        (),
        {"text": tf.TensorSpec([None], tf.string, "text")},
    )
    assert signature.structured_outputs == {"output_0": tf.TensorSpec([None, 1], name="output_0")}
    assert signature.output_dtypes == {"output_0": tf.float32}
    assert "LookupTableFind" in str(signature)


def test_every_way_to_call_gives_the_same():
    model, (_, inputs, outputs) = load(TEXT), cases_of(TEXT)[0]
    signature, texts = model.signatures["serving_default"], inputs["text"]
    words = [each.decode() for each in texts]
    for given in (texts, words, np.array(words), tf.constant(words)):
        assert_outputs(signature(text=given), outputs)
        assert_outputs(signature(given), outputs)
        assert_outputs({"output_0": model.serve(given)}, outputs)
    assert_outputs(tf.function(signature)(tf.constant(words)), outputs)
    anything = [tf.TensorSpec(None, tf.string)]
    assert_outputs(tf.function(lambda x: signature(text=x), anything)(words), outputs)
    assert_outputs(tf.function(lambda x: {"output_0": model.serve(x)})(texts), outputs)


def test_column_is_an_input():
    pyarrow = pytest.importorskip("pyarrow")
    _, inputs, outputs = cases_of(TEXT)[0]
    column = pyarrow.chunked_array([[each.decode() for each in inputs["text"]]])
    assert_outputs(load(TEXT).signatures["serving_default"](text=column), outputs)


@pytest.mark.parametrize(
    ("inputs", "error", "message"),
    [
        ({"user_id": ["a"]}, TypeError, "needs the input `movie_id`"),
        ({"user_id": ["a"], "movie_id": ["b"], "age": [3]}, TypeError, "has no input `age`"),
        ({"user_id": ["a"], "movie_id": [3]}, TypeError, "`movie_id`"),
        ({"user_id": tf.constant([3]), "movie_id": ["b"]}, ValueError, "`user_id`.*int32"),
        ({"user_id": "a", "movie_id": ["b"]}, ValueError, r"`user_id` must be string\[\?\]"),
    ],
)
def test_wrong_input_is_named(inputs, error, message):
    with pytest.raises(error, match=message):
        load(STATEFUL).signatures["serving_default"](**inputs)


def test_attributes_and_signatures_share_their_state():
    model = load(STATEFUL)
    model.total.assign(40)
    assert total_after(model, "new", "new") == 42
    assert int(model.record(["new"])["total"]) == 43
    assert model.views.lookup(["new", "other"], -1).numpy().tolist() == [3, -1]
    assert int(model.views.size()) == len(model.views.export()[0]) == 51
    with pytest.raises(AttributeError, match=r"'totals'.*'total'"):
        model.totals  # noqa: B018


def test_gradient_reaches_a_models_variables():
    model = load(TEXT)
    with tf.GradientTape() as tape:
        score = tf.reduce_sum(model.serve(["great film"]))
    bias = model.trainable_variables[-1]
    assert np.allclose(tape.gradient(score, bias), score * (1 - score))


def test_only_the_named_signatures_are_loaded():
    assert list(load(STATEFUL, signatures=["record"]).signatures) == ["record"]
    with pytest.raises(ValueError, match=r"'predict'.*'forget', 'record'"):
        load(STATEFUL, signatures=["predict"])


def test_two_loads_share_nothing():
    first, second = load(STATEFUL), load(STATEFUL)
    assert total_after(first, "new") == 1
    assert (int(second.total), int(second.views.size())) == (0, 50)


def test_threads_share_one_model():
    model, counter = load(TEXT), load(STATEFUL)

    def serve(_):
        replay(model, cases_of(TEXT))
        return model.serve(["dull"]).numpy().item(), total_after(counter, "a")

    with ThreadPoolExecutor(4) as pool:
        scores, _ = zip(*pool.map(serve, range(20)), strict=True)
    assert (len(set(scores)), int(counter.total)) == (1, 20)


@every_model
def test_dropped_model_is_freed_without_the_collector(folder):
    gc.collect()
    gc.disable()
    try:
        before, model = tables.live_count(), load(folder)
        replay(model, cases_of(folder))
        assert tables.live_count() > before
        del model
        assert tables.live_count() == before
    finally:
        gc.enable()


@every_model
@pytest.mark.parametrize("mmap", [False, True])
def test_files_may_go_after_loading(folder, mmap, tmp_path):
    shutil.copytree(folder / "model", tmp_path / "model")
    model = load(tmp_path, mmap=mmap)
    shutil.rmtree(tmp_path / "model")
    twin = pickle.loads(pickle.dumps(model))
    replay(model, cases_of(folder))
    replay(twin, cases_of(folder))


@pytest.mark.parametrize("duplicate", [copy.deepcopy, lambda e: pickle.loads(pickle.dumps(e))])
def test_copy_has_the_current_contents_and_its_own_state(duplicate):
    model = load(STATEFUL)
    model.note = "kept"
    total_after(model, "new")
    twin, signature, function = map(duplicate, (model, model.signatures["record"], model.record))
    assert (twin.note, total_after(twin, "a", "b"), int(twin.views.size())) == ("kept", 3, 53)
    assert int(signature(["a"])["total"]) == int(function(["a"])["total"]) == 2
    assert (int(model.total), int(duplicate(model.views).size())) == (1, 51)


def test_stored_pickle_opens():
    with (ROOT / "tests/storage/stored/saved_model_v1/stateful_tables.pickle").open("rb") as file:
        model, signature, function = pickle.load(file)
    replay(model, cases_of(STATEFUL))
    assert int(signature(["a"])["total"]) + 1 == int(function(["a"])["total"]) == int(model.total)


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_model_survives_a_fork():
    model, cases = load(STATEFUL), cases_of(STATEFUL)
    child = multiprocessing.get_context("fork").Process(target=replay, args=(model, cases))
    child.start()
    child.join(60)
    assert child.exitcode == 0
    replay(model, cases)


def test_model_can_be_loaded_while_tracing():
    kept = []

    @tf.function
    def score(text):
        kept[:] = kept or [load(TEXT)]
        return kept[0].signatures["serving_default"](text=text)

    _, inputs, outputs = cases_of(TEXT)[0]
    assert_outputs(score(tf.constant(inputs["text"])), outputs)

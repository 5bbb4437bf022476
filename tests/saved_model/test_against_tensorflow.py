"""Models that TensorFlow saves here and now, for the parts of the format that others lack."""

import collections
import functools
import pickle
import shutil
import sys

import numpy as np
import pytest
from support import run_script

import tfops
from tfops._dispatch.op_index import INDEX
from tfops._dispatch.registry import find
from tfops._saved_model import arguments

pytestmark = pytest.mark.tensorflow
Pair = collections.namedtuple("Pair", "low high")


@pytest.fixture
def both(tensorflow, tmp_path):
    """Saves an object, and gives each library with what it loads."""

    def load(module, **options):
        tensorflow.saved_model.save(module, tmp_path / "model", **options)
        loaded = [(lib, lib.saved_model.load(tmp_path / "model")) for lib in (tensorflow, tfops)]
        shutil.rmtree(tmp_path / "model")
        return [*loaded, (tfops, pickle.loads(pickle.dumps(loaded[1][1])))]

    return load


def listed(value):
    return value.to_list() if hasattr(value, "to_list") else value.numpy().tolist()


def test_every_op_is_called_as_tensorflow_defines_it(tensorflow):
    """A parameter under another name would silently get its default."""
    from tensorflow.python.framework import op_def_registry

    for name in (each for each in INDEX if not each.startswith("_")):
        theirs, ours = op_def_registry.get(name), find(name).declaration
        settings = {e.name for e in ours.parameters if not e.converter.is_input} - {"name"}
        settings = {arguments._RENAMED.get((name, each), each) for each in settings}
        assert settings <= {each.name for each in theirs.attr}, name
        lengths = tuple(filter(None, (e.number_attr or e.type_list_attr for e in theirs.input_arg)))
        assert len(set(lengths)) < 2 or arguments._LIST_LENGTHS[name] == lengths
        outputs = [each.name for each in ours.outputs]
        assert len(outputs) < 2 or outputs == [each.name for each in theirs.output_arg], name


def test_saved_function_picks_the_trace_that_fits(tensorflow, both):
    class Scaler(tensorflow.Module):
        @tensorflow.function
        def __call__(self, x, training=False, *, extra=None):
            x = x["b"] - x["a"] if isinstance(x, dict) else x
            return {"pair": Pair(x, x * (3 if training else 2)), "extra": [extra, None]}

    module, tf = Scaler(), tensorflow
    module(tf.constant([1.0]))
    module(tf.constant([1]))
    module(tf.constant([1.0]), True)
    module({"b": tf.constant(1.0), "a": tf.constant(1.0)}, extra=tf.constant("a"))
    for lib, model in both(module):
        assert listed(model([2.0])["pair"].high) == [4]
        assert listed(model(x=lib.constant([2.0]), training=True)["pair"].high) == [6]
        assert model(np.int32([2]))["pair"].low.dtype == lib.int32
        result = model({"a": 1.0, "b": 5.0}, extra="e")
        assert (listed(result["pair"][1]), result["extra"][0].numpy()) == (8, b"e")
        assert result["extra"][1] is None
        with pytest.raises(ValueError, match=r"`training` must be False|matching concrete"):
            model(lib.constant([1]), training=True)


def test_concrete_function_takes_its_arguments_in_either_form(tensorflow, both):
    tf, module = tensorflow, tensorflow.Module()
    pair = {"a": tf.TensorSpec([], name="p"), "b": tf.TensorSpec([], name="q")}
    function = tf.function(lambda pair, times: (pair["a"] - pair["b"]) * times)
    module.f = function.get_concrete_function(pair, 3)
    module.g = tf.function(lambda x, times: x * times).get_concrete_function(pair["a"], 2)
    for lib, model in both(module):
        five, one = lib.constant(5.0), lib.constant(1.0)
        assert listed(model.f({"a": five, "b": one}, 3)) == 12
        assert listed(model.f(q=one, p=five)) == listed(model.f(five, one)) == 12
        assert listed(model.g(five)) == 10
        assert model.f.structured_input_signature[0][0]["b"].name == "q"
        assert model.f.structured_outputs.dtype == lib.float32


def test_loaded_model_that_was_saved_again_keeps_its_signatures(tensorflow, both, tmp_path):
    tf, inner, outer = tensorflow, tensorflow.Module(), tensorflow.Module()
    inner.scale = tf.Variable(3.0)
    inner.f = tf.function(lambda x: {"y": x * inner.scale}, input_signature=[tf.TensorSpec([])])
    tf.saved_model.save(inner, tmp_path / "inner", inner.f)
    outer.inner = tf.saved_model.load(tmp_path / "inner")
    for lib, model in both(outer):
        signature, two = model.inner.signatures["serving_default"], lib.constant(2.0)
        assert listed(signature(two)["y"]) == listed(signature(x=two)["y"]) == 6
        assert list(signature.structured_input_signature[1]) == ["x"]


def test_keras_lookup_without_an_oov_index_names_the_unknown_word(tensorflow, tmp_path):
    keras = tensorflow.keras
    layer = keras.layers.StringLookup(vocabulary=["ash", "elm"], num_oov_indices=0)
    word = keras.Input((), dtype="string")
    keras.Model(word, layer(word)).export(tmp_path / "model", verbose=False)
    model = tfops.saved_model.load(tmp_path / "model")
    assert listed(model.serve(["elm", "ash"])) == [1, 0]
    with pytest.raises(tfops.errors.InvalidArgumentError, match=r'OOV values \["oak"\]'):
        model.serve(["elm", "oak"])


def test_sparse_and_ragged_tensors_go_in_and_out(tensorflow, both):
    tf, module = tensorflow, tensorflow.Module()
    specs = [tf.RaggedTensorSpec([None, None, None], tf.int32), tf.SparseTensorSpec([None, 3])]
    module.f = tf.function(lambda r, s: (r * 2, tf.sparse.reshape(s, [-1])), input_signature=specs)
    split = tf.function(lambda x: {"words": tf.strings.split(x)})
    signature = split.get_concrete_function(tf.TensorSpec([None], tf.string))
    for lib, model in both(module, signatures=signature):
        ragged, sparse = model.f(
            lib.ragged.constant([[[1], []], [[2, 3]]]), lib.SparseTensor([[1, 1]], [5.0], [2, 3])
        )
        assert listed(ragged) == [[[2], []], [[4, 6]]]
        assert listed(lib.sparse.to_dense(sparse)) == [0, 0, 0, 0, 5, 0]
        words = model.signatures["serving_default"](lib.constant(["a b", ""]))["words"]
        assert listed(words) == [[b"a", b"b"], []]


def test_map_fn_goes_from_and_to_ragged_rows(tensorflow, both):
    tf, module = tensorflow, tensorflow.Module()
    words = tf.RaggedTensorSpec([None], tf.string)
    rows, deep = (tf.RaggedTensorSpec([None] * rank, tf.int32) for rank in (2, 3))
    pairs, row = tf.RaggedTensorSpec([None, None, 2], tf.int32, 1), rows._unbatch()
    lengths, texts = tf.TensorSpec([None], tf.int32), tf.TensorSpec([None], tf.string)
    cases = {
        "sums": (rows, tf.reduce_sum, tf.int32, [[1, 2], [], [3]]),
        "ranges": (lengths, tf.range, row, [2, 0, 3]),
        "triangles": (lengths, lambda n: tf.ragged.range(tf.range(n)), rows, [3, 0, 1]),
        "words": (texts, tf.strings.split, words, ["a b", "", "c"]),
        "turned": (rows, lambda x: x[::-1], None, [[1, 2], [], [3]]),
        "doubled": (pairs, lambda x: x * 2, None, [[[1, 2], [3, 4]], []]),
        "nested": (deep, lambda x: tf.map_fn(tf.cumsum, x), None, [[[1, 2], []], [], [[3]]]),
    }
    for name, (spec, each, result, _) in cases.items():
        mapped = functools.partial(tf.map_fn, each, fn_output_signature=result)
        setattr(module, name, tf.function((lambda f: lambda x: f(x))(mapped), [spec]))

    def answers(lib, model):
        for name, (spec, _, _, value) in cases.items():
            x = lib.ragged.constant(value, ragged_rank=getattr(spec, "ragged_rank", 0))
            yield from (listed(getattr(model, name)(x[:count])) for count in (3, 1, 0))

    expected, *ours = (list(answers(*each)) for each in both(module, signatures=module.words))
    assert ours == [expected, expected]
    assert expected[:6] == [[3, 0, 3], [3], [], [[0, 1], [], [0, 1, 2]], [[0, 1]], []]


def test_gradient_passes_through_ragged_rows(tensorflow, both):
    tf, module = tensorflow, tensorflow.Module()
    module.scale = tf.Variable(3.0)

    @tf.function(input_signature=[tf.TensorSpec([None])])
    def total(x):
        rows = tf.RaggedTensor.from_row_lengths(x, [2, 0, 1])
        return tf.reduce_sum(tf.map_fn(lambda row: row * row * module.scale, rows).values)

    module.total = total
    for lib, model in both(module):
        x = lib.constant([1.0, 2.0, 3.0])
        with lib.GradientTape() as tape:
            tape.watch(x)
            y = model.total(x)
        assert list(map(listed, tape.gradient(y, [x, model.scale]))) == [[6, 12, 18], 14]


def test_model_prints_but_not_to_a_file(tensorflow, both, tmp_path, capfd):
    tf, module = tensorflow, tensorflow.Module()

    def printing(stream):
        def call(x):
            tf.print("x is", x, output_stream=stream)
            return tf.roll(tf.eye(x, dtype=tf.int32), 1, 0)

        return tf.function(call, [tf.TensorSpec([], tf.int32)])

    module.loud, module.logged = printing(sys.stderr), printing(f"file://{tmp_path}/log")
    loaded = both(module, signatures=module.loud)
    for _, model in loaded:
        assert listed(model.loud(2)) == [[0, 1], [1, 0]]
        assert capfd.readouterr().err.count("x is 2\n") == 1
    with pytest.raises(tfops.errors.InvalidArgumentError, match=r"output_stream.*file://"):
        loaded[1][1].logged(2)
    assert not (tmp_path / "log").exists()


def test_saved_function_reads_an_optimizers_slot(tensorflow, tmp_path):
    tf, module = tensorflow, tensorflow.Module()
    module.a, module.b = tf.Variable(1.0), tf.Variable(1.0)
    module.optimizer = tf.compat.v1.train.MomentumOptimizer(0.1, 0.9)
    module.optimizer.apply_gradients([(tf.constant(2.0), module.a), (tf.constant(5.0), module.b)])
    module.f = tf.function(lambda: module.optimizer.get_slot(module.b, "momentum") + 0, [])
    tf.saved_model.save(module, tmp_path / "model", signatures={})
    assert listed(tfops.saved_model.load(tmp_path / "model").f()) == listed(module.f()) == 5


def test_signature_lists_its_inputs_and_outputs(tensorflow, both):
    tf = tensorflow
    f = tf.function(lambda b, a: {"z": b, "words": tf.strings.split(a)})
    signature = f.get_concrete_function(tf.TensorSpec([2]), tf.TensorSpec([None], tf.string))
    for _, model in both(tf.Module(), signatures=signature):
        found = model.signatures["serving_default"]
        assert [each.name.split(":")[0] for each in found.inputs] == ["a", "b"]
        assert [each.dtype.name for each in found.outputs] == ["string", "int64", "float32"]
        assert found.inputs[1].shape == found.outputs[2].shape == [2]


@pytest.mark.parametrize("is_anonymous", [False, True])
@pytest.mark.parametrize("skips_saver", [False, True])
def test_state_that_no_signature_uses_is_restored(tensorflow, both, is_anonymous, skips_saver):
    tf, module, options = (
        tensorflow,
        tensorflow.Module(),
        {"experimental_is_anonymous": is_anonymous},
    )
    module.seen = tf.lookup.experimental.MutableHashTable(tf.string, tf.int32, -1, **options)
    module.seen.insert("a", 4)
    entries = tf.lookup.KeyValueTensorInitializer(["a"], [30])
    module.parts = {"list": [7, tf.Variable(200, False)], "other": tf.Variable(1.5, name="rate")}
    module.fixed = tf.lookup.StaticHashTable(entries, -2, **options)
    module.f = tf.function(
        lambda x: module.seen.lookup(x) + module.fixed.lookup(x) + module.parts["list"][1],
        input_signature=[tf.TensorSpec([None], tf.string)],
    )
    saving = tf.saved_model.SaveOptions(experimental_skip_saver=skips_saver)
    for _, model in both(module, signatures={}, options=saving):
        assert listed(model.f(["a", "b"])) == [234, 197]
        model.parts["list"][1].assign(0)
        assert listed(model.f(["a"])) == [34]
        rate = model.parts["other"]
        assert (rate.name, rate.trainable, listed(rate)) == ("rate:0", True, 1.5)
        assert not model.parts["list"][1].trainable


def test_two_assets_of_one_name_keep_their_contents(tensorflow, both, tmp_path):
    tf, module = tensorflow, tensorflow.Module()
    module.tables = []
    for name, text in (("first", "ash\nelm\n"), ("second", "elm\nash\n")):
        (tmp_path / name).mkdir()
        (tmp_path / name / "vocab.txt").write_text(text)
        lines = tf.lookup.TextFileInitializer(
            str(tmp_path / name / "vocab.txt"), tf.string, -2, tf.int64, -1
        )
        module.tables.append(tf.lookup.StaticVocabularyTable(lines, 1))
    module.asset = tf.saved_model.Asset(str(tmp_path / "first" / "vocab.txt"))
    module.f = tf.function(
        lambda x: tf.stack([each.lookup(x) for each in module.tables]),
        input_signature=[tf.TensorSpec([None], tf.string)],
    )
    for lib, model in both(module, signatures=module.f):
        words = lib.constant(["elm", "oak"])
        assert listed(model.f(words)) == [[1, 2], [0, 2]]
        assert listed(model.signatures["serving_default"](words)["output_0"]) == [[1, 2], [0, 2]]
        assert b"/model/assets/vocab.txt" in model.asset.asset_path.numpy()


def test_branches_and_loops_nest_and_write_in_order(tensorflow, both):
    tf, module = tensorflow, tensorflow.Module()
    module.total = tf.Variable(1.0)

    def turn(n, x):
        ways = [lambda: module.total.assign_add(x), lambda: module.total.assign(module.total * 2)]
        tf.switch_case(n % 3, ways, default=lambda: tf.constant(0.0))
        return n + 1, tf.while_loop(lambda y: y < module.total, lambda y: [y + 3], [x])[0]

    @tf.function(input_signature=[tf.TensorSpec([], tf.int32), tf.TensorSpec([])])
    def run(count, start=1.0):
        return tf.while_loop(lambda n, _: n < count, turn, [0, start])[1], module.total + 0

    module.run = run
    for lib, model in both(module, signatures=run):
        assert list(map(listed, model.run(5))) == [16, 16]
        outputs = model.signatures["serving_default"](
            count=lib.constant(1), start=lib.constant(1.0)
        )
        assert listed(outputs["output_1"]) == 17


def test_saved_function_with_a_missing_op_fails_when_it_is_called(tensorflow, both):
    tf, module = tensorflow, tensorflow.Module()
    module.fine = tf.function(lambda x: -x, input_signature=[tf.TensorSpec([])])
    module.noisy = tf.function(lambda: tf.random.uniform([]), input_signature=[])
    module.bare = tf.function(lambda a, b: a - b).get_concrete_function(*[tf.TensorSpec([])] * 2)
    _, (_, model), _ = both(module, signatures=module.fine)
    assert (listed(model.fine(2)), listed(model.bare(5, b=1))) == (-2, 4)
    with pytest.raises(tfops.errors.UnimplementedError, match="noisy: RandomUniform"):
        model.noisy()


def test_keras_model_with_its_own_standardize_runs(tensorflow, tmp_path):
    keras, tf = tensorflow.keras, tensorflow
    layer = keras.layers.TextVectorization(
        standardize=lambda x: tf.strings.regex_replace(x, "<br>", " "), vocabulary=["a", "b"]
    )
    text = keras.Input((), dtype="string")
    keras.Model(text, layer(text)).export(tmp_path / "model", verbose=False)
    assert listed(tfops.saved_model.load(tmp_path / "model").serve(["b<br>a A"])) == [[3, 2, 1]]


def test_graph_of_tensorflow_1_with_sparse_ends_and_old_branches(tensorflow, tmp_path):
    tf, v1 = tensorflow, tensorflow.compat.v1
    v1.disable_control_flow_v2()
    try:
        with tf.Graph().as_default(), v1.Session() as session:
            x = v1.sparse_placeholder(tf.float32, [None, 2])
            scale = v1.get_variable("scale", initializer=3.0, use_resource=False)
            v1.train.AdamOptimizer().minimize(scale * scale)
            total = tf.reduce_sum(x.values)
            with tf.control_dependencies([tf.debugging.assert_less(total, 100.0, "too much")]):
                small = lambda: tf.cond(total > 0, lambda: (x.values, 1), lambda: (-x.values, 2))  # noqa: E731
                values, way = tf.cond(total > 10, lambda: (x.values * scale, 0), small)
            session.run(v1.global_variables_initializer())
            outputs = {"y": x.with_values(values), "way": way}
            v1.saved_model.simple_save(session, str(tmp_path / "model"), {"x": x}, outputs)
    finally:
        v1.enable_control_flow_v2()
    model = tfops.saved_model.load(tmp_path / "model")

    def run(value):
        signature = model.signatures["serving_default"]
        found = signature(x_indices=[[0, 1]], x_values=[value], x_dense_shape=[1, 2])
        return listed(tfops.sparse.to_dense(found["y"])), int(found["way"])

    assert list(map(run, [20, 5, -5])) == [([[0, 60]], 0), ([[0, 5]], 1), ([[0, 5]], 2)]
    assert [each.name for each in model.variables] == ["scale:0"]
    with pytest.raises(tfops.errors.InvalidArgumentError, match="too much"):
        run(100)


@pytest.mark.unsanitized("it measures memory")
def test_memory_is_the_weights_without_the_optimizers(tensorflow, tmp_path):
    tf, module, size = tensorflow, tensorflow.Module(), 64 << 20
    module.rows = tf.keras.Variable(np.ones((size // 256, 64), np.float32))
    module.adam = tf.keras.optimizers.Adam()
    module.adam.build([module.rows])
    module.f = tf.function(
        lambda ids: tf.gather(module.rows, ids), input_signature=[tf.TensorSpec([None], tf.int32)]
    )
    tf.saved_model.save(module, tmp_path / "model")
    assert sum(each.stat().st_size for each in tmp_path.rglob("*.data-*")) > 3 * size
    script = f"""
        import tfops as tf
        from support import memory_bytes, peak_growth
        load = tf.saved_model.load
        peak, model = peak_growth(lambda: load({str(tmp_path / "model")!r}))
        assert int(tf.reduce_sum(model.f([5]))) == 64
        held = memory_bytes("RssAnon")
        del model
        freed = held - memory_bytes("RssAnon")
        model = load({str(tmp_path / "model")!r}, mmap=True)
        assert int(tf.reduce_sum(model.f([5]))) == 64
        print(peak, freed, memory_bytes("RssAnon") - held + freed)
    """
    peak, freed, private = map(int, run_script(script).stdout.split())
    assert size <= peak < 1.3 * size
    assert freed > 0.95 * size
    assert private < 0.1 * size

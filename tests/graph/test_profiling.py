import threading

import tfops as tf

X = tf.constant([[1.0, 2.0]])


def test_a_profile_lists_each_op_with_its_calls_the_longest_first():
    function = tf.function(lambda x: tf.sort(tf.transpose(tf.tile(x, [1000, 1]))))
    function(X)
    with tf.profiler.Profile() as profile:
        for _ in range(3):
            function(X)
    function(X)
    assert {each.op: each.calls for each in profile.ops}["Tile"] == 3
    seconds = [each.seconds for each in profile.ops]
    assert seconds == sorted(seconds, reverse=True)
    assert min(seconds) > 0
    head, *rows, total = str(profile).splitlines()
    assert head.split()[:3] == ["share", "ms", "calls"]
    assert [row.split()[4] for row in rows] == [each.op for each in profile.ops]
    assert total.endswith("in all")


def test_it_looks_into_the_functions_that_a_node_calls():
    @tf.function
    def function(index, x):
        return tf.switch_case(index, [lambda: tf.transpose(x), lambda: tf.reverse(x, [0])])

    with tf.profiler.Profile() as profile:
        function(tf.constant(1), X)
    assert {each.op: each.calls for each in profile.ops} == {"Case": 1, "ReverseV2": 1}


def test_it_leaves_out_other_threads_and_eager_ops():
    thread = threading.Thread(target=tf.function(tf.transpose), args=[X])
    with tf.profiler.Profile() as profile:
        tf.transpose(X)
        thread.start()
        thread.join()
    assert profile.ops == []
    assert "in all" in str(profile)

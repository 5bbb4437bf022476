"""The ops that parse records: numbers, CSV lines and tf.Example messages."""

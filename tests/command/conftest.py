import json
from typing import NamedTuple

import pytest
from model_support import meta_graph, placeholder, write_model

from tfops._command.main import main


class Result(NamedTuple):
    status: int
    out: str
    err: str

    @property
    def rows(self):
        assert (self.status, self.err) == (0, "")
        return [json.loads(line) for line in self.out.splitlines()]

    @property
    def refusal(self):
        assert self.status == 1
        assert self.err.startswith("tfops: ")
        return self.err.removeprefix("tfops: ").rstrip()


@pytest.fixture
def command(capfd, monkeypatch, tmp_path):
    """Runs the command in this process, in an empty folder."""
    monkeypatch.chdir(tmp_path)

    def command(*arguments):
        return Result(main(list(map(str, arguments))), *capfd.readouterr())

    return command


@pytest.fixture
def run(command, tmp_path):
    """Writes a file, and runs the model on it."""

    def run(model, name, content, *options):
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return command("run", model, name, *options)

    return run


@pytest.fixture
def model_of(tmp_path):
    """`inputs` maps names to a dtype and a shape. By default the model returns its inputs."""

    def model_of(inputs, nodes=(), outputs=None, edit=lambda signature: None):
        ends = list(inputs), list(outputs or inputs)
        graph = [placeholder(name, *spec) for name, spec in inputs.items()]
        described = meta_graph([*graph, *nodes], {"serving_default": ends})
        signature = described["signature_def"]["serving_default"]
        for name, (_, shape) in inputs.items():
            if shape == ():  # A placeholder's empty shape would mean an unknown one.
                signature["inputs"][name]["tensor_shape"] = {"dim": []}
        edit(signature)
        return write_model(tmp_path / "model", described)

    return model_of


@pytest.fixture
def echo(model_of):
    return lambda **inputs: model_of(inputs)

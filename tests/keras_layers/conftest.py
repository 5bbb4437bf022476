import pytest


@pytest.fixture
def layers(lib):
    return lib.keras.layers

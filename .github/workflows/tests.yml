name: Tests

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  tox:
    name: ${{ matrix.envs }}
    runs-on: ubuntu-24.04
    timeout-minutes: 60
    strategy:
      fail-fast: false
      matrix:
        include:
          - { python: "3.10", envs: "py310,numpy-oldest" }
          - { python: "3.11", envs: "py311,portable,leaks" }
          - { python: "3.12", envs: py312 }
          - { python: "3.13", envs: py313 }
          - { python: "3.14", envs: py314 }
          - { python: "3.15", envs: py315 }
          - { python: "3.11", envs: "posix,macos" }
          - { python: "3.11", envs: "lint,types,install" }
          - { python: "3.11", envs: "onnx,onnx117,ray" }
          - { python: "3.11", envs: twins }
          - { python: "3.11", envs: asan }
          - { python: "3.11", envs: tsan }
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-python@v6
        with:
          python-version: ${{ matrix.python }}
      # Ray's tests need a network namespace, which Ubuntu denies to users by default.
      - run: sudo sysctl kernel.apparmor_restrict_unprivileged_userns=0
      - run: python -m pip install tox
      - run: tox -e ${{ matrix.envs }}

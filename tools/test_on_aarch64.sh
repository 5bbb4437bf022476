#!/usr/bin/env bash
# Cross-compiles tfops for aarch64 and runs pytest on it under qemu-user.
#
# Usage: tools/test_on_aarch64.sh FOLDER [PYTEST ARGUMENT...]
#
# It needs Debian with g++-aarch64-linux-gnu, mmdebstrap and qemu-user, and a Python that has pip
# and the build requirements. FOLDER keeps an arm64 Python between runs.
set -euo pipefail
folder=$(realpath -m "$1")
shift
cd "$(dirname "$0")/.."
root=$folder/root
site=$root/usr/lib/python3/dist-packages

if [ ! -d "$root" ]; then
  mkdir -p "$folder"
  # The release that the cross-compiler comes from, so that the C libraries match.
  release=$(. /etc/os-release && echo "$VERSION_CODENAME")
  rm -rf "$root.partial"
  mmdebstrap --quiet --variant=extract --architectures=arm64 \
    --include=python3,libpython3-dev,libstdc++6 "$release" "$root.partial"
  rm -rf "$root.partial/dev"  # qemu would prefer it to the real one, which has the terminals.
  mv "$root.partial" "$root"
fi

# `-0` makes this script sys.executable, so the tests' child processes are emulated too.
emulated=$root/usr/bin/emulated-python
cat > "$emulated" << END
#!/bin/sh
exec qemu-aarch64 -L $(printf %q "$root") -0 "\$0" $(printf %q "$root/usr/bin/python3") "\$@"
END
chmod +x "$emulated"
setting() { "$emulated" -c "import sysconfig; print(sysconfig.get_config_var('$1'))"; }

CC=aarch64-linux-gnu-gcc CXX=aarch64-linux-gnu-g++ \
  CPPFLAGS="-I$(setting INCLUDEPY | sed "s|^/usr|$root/usr|") -idirafter $root/usr/include" \
  SETUPTOOLS_EXT_SUFFIX=$(setting EXT_SUFFIX) \
  python setup.py --quiet build --build-base "$folder/build" --build-lib "$folder/package"

python -m pip install --quiet --upgrade --no-compile --target "$site" --only-binary :all: \
  --python-version "$(setting py_version_short)" \
  --platform manylinux_2_28_aarch64 --platform manylinux2014_aarch64 \
  numpy ml_dtypes google-re2 protobuf tqdm h5py onnx pytest hypothesis
rm -rf "$site/tfops"
cp -r "$folder/package/tfops" "$site"

# Emulation is slow, so bytecode is worth keeping. `-P` keeps the checkout's tfops off the path.
PYTHONDONTWRITEBYTECODE='' PYTHONPYCACHEPREFIX=$folder/bytecode "$emulated" -P -m pytest "$@"

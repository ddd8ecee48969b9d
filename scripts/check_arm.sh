#!/usr/bin/env bash
# Builds the kernels for 64-bit Arm with g++ and with clang, and tests each build under QEMU, with
# Arm's own Python and torch. It needs Debian or a system like it, and these packages:
#   qemu-user g++-aarch64-linux-gnu clang
# Usage: check_arm.sh PYTHON FOLDER MODEL. FOLDER keeps the downloads, and MODEL translates en-de.
set -euo pipefail
host_python=$1
work=$(realpath --canonicalize-missing "$2")
model=$(realpath "$3")
cd "$(dirname "$0")/.."

# The processor is Graviton 2's, which has no more than the kernels need.
arm_python() {
    PYTHONPATH=$work/packages qemu-aarch64 -cpu neoverse-n1 -L "$work/root" \
        "$work/root/usr/bin/python3" "$@"
}

# Apt gets folders of its own, so that this machine's packages stay as they are.
fetch_python() {
    mkdir -p "$work"/apt/{lists,archives}/partial
    touch "$work/apt/status"
    local options=(
        -qq -o APT::Architecture=arm64 -o APT::Architectures=arm64 -o Dir::State="$work/apt"
        -o Dir::State::status="$work/apt/status" -o Dir::Cache="$work/apt"
    )
    apt-get "${options[@]}" update
    apt-get "${options[@]}" install --download-only --no-install-recommends python3 libstdc++6
    for package in "$work"/apt/archives/*.deb; do
        dpkg-deb --extract "$package" "$work/root"
    done
}

# Torch crashes unless these files describe that processor. QEMU prefers those in the Arm root.
describe_processors() {
    mkdir -p "$work/root/proc"
    for number in $(seq 0 $(($(nproc --all) - 1))); do
        local registers=$work/root/sys/devices/system/cpu/cpu$number/regs/identification
        mkdir -p "$registers"
        echo 0x00000000414fd0c1 >"$registers/midr_el1"
        printf '%s\t: %s\n' processor "$number" "CPU implementer" 0x41 "CPU architecture" 8 \
            "CPU variant" 0x4 "CPU part" 0xd0c "CPU revision" 1
    done >"$work/root/proc/cpuinfo"
}

fetch_packages() {
    "$host_python" - >"$work/requirements.txt" <<'END'
from configparser import ConfigParser
settings = ConfigParser()
settings.read("setup.cfg")
print(settings["options"]["install_requires"], "hypothesis", "pytest", sep="\n")
END
    "$host_python" -m pip install --quiet --upgrade --no-compile --target "$work/packages" \
        --python-version "$(arm_python -c 'import platform; print(platform.python_version())')" \
        --platform=manylinux{2014,_2_{17..34}}_aarch64 --only-binary :all: \
        --constraint constraints.txt --requirement "$work/requirements.txt"
}

build_with() {
    rm -rf build nmt_cli/kernels/*.so
    CC=$1 CXX=$1 arm_python setup.py --quiet build_ext --inplace
    test -e nmt_cli/kernels/_neon.so
}

translate() {
    arm_python -m nmt_cli translate "$model" -l en-de --threads 2 "$@" <<'END'
The dog sees a ball.
A small child can find the red book.
Today the teacher brings the woman two apples.
END
}

if ! [ -e "$work/fetched" ]; then
    fetch_python
    fetch_packages
    touch "$work/fetched"
fi
describe_processors

rm -rf "$work/project"
mkdir "$work/project"
cp -r nmt_cli tests README.md LICENSE setup.{py,cfg} pyproject.toml "$work/project"
ln -sfn "$PWD/recipes" "$work/project/nmt_cli/recipes"
cd "$work/project"

for compiler in aarch64-linux-gnu-g++ "clang++ --target=aarch64-linux-gnu"; do
    echo "Built with $compiler:"
    build_with "$compiler"
    arm_python -m pytest --quiet tests/kernels tests/decoding/backends/test_{native,steppers}.py
    translate --precision int8 | tee "int8-${compiler%% *}.txt"
done

echo "Plain torch should write the same:"
translate --precision fp32 | tee fp32.txt
diff --from-file fp32.txt int8-*.txt

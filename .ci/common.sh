# What the steps share. Each step starts in the checkout, with an empty folder in $scratch.
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."
checkout=$PWD
unset PYTHONPATH

# A step keeps what it installed in CI_SCRATCH, if that is set, and is quicker the next time.
if [ -n "${CI_SCRATCH:-}" ]; then
    scratch=$CI_SCRATCH/$(basename "$0")
    mkdir -p "$scratch"
else
    scratch=$(mktemp -d)
    trap 'rm -rf "$scratch"' EXIT
fi

install_from_debian() {
    dpkg -s "$@" >/dev/null 2>&1 && return
    local as_root=(env DEBIAN_FRONTEND=noninteractive)
    [ "$(id -u)" = 0 ] || as_root=(sudo "${as_root[@]}")
    "${as_root[@]}" apt-get update -qq
    "${as_root[@]}" apt-get install -y -qq --no-install-recommends "$@" >/dev/null
}

# Arguments: a folder, then micromamba's options and packages.
install_from_conda_forge() {
    [ -d "$1" ] || micromamba create -q -y --override-channels -c conda-forge -p "$@" >/dev/null
}

install_for_development() {
    python3 -m venv .venv
    .venv/bin/pip install -q -c requirements-dev.lock -e '.[dev]'
}

install_uv() {
    python3 -m venv "$scratch/uv"
    "$scratch/uv/bin/pip" install -q uv
    PATH=$PATH:$scratch/uv/bin
}

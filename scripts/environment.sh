# Sourced by the other scripts. `prepare [EXTRAS]` installs what is missing and puts it on PATH.
set -euo pipefail
root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
venv=${CLIQUETRUST_VENV:-$root/.venv}

fail() { echo "$1" >&2; exit 1; }

java_is_recent() {
    local major
    major=$("$1" -XshowSettings:properties -version 2>&1 | sed -n 's/.*java.specification.version = \([0-9]*\).*/\1/p') || return 1
    [ "${major:-0}" -ge 17 ]
}

find_java() {
    local own=$root/.tools/java installer
    java_is_recent "${JAVA_HOME:+$JAVA_HOME/bin/}java" && return
    unset JAVA_HOME
    java_is_recent java && return
    if [ ! -x "$own/bin/java" ]; then
        installer=$(command -v micromamba mamba conda | head -n 1) ||
            [ -n "$installer" ] || fail "Install Java 17 or later (on Debian: apt-get install default-jre-headless)."
        echo "Installing Java 17 in $own" >&2
        "$installer" create -q -y -p "$own" --override-channels -c conda-forge openjdk=17 >&2
    fi
    export JAVA_HOME=$own/lib/jvm
}

new_venv() {
    local python
    for python in python3 python3.13 python3.12 python3.11; do
        if "$python" -c 'import sys; sys.exit(sys.version_info < (3, 11))' 2>/dev/null; then
            "$python" -m venv --clear "$1"
            return
        fi
    done
    fail "Install Python 3.11 or later."
}

# install VENV ARGUMENTS: pip's arguments, through uv where there is one, since it is much faster.
# Python compiles the few modules that it uses as it imports them.
install() {
    local python=$1/bin/python
    shift
    if uv --version >/dev/null 2>&1; then
        uv pip install --quiet --python "$python" "$@" >&2
    else
        "$python" -m pip install --quiet --no-compile "$@" >&2
    fi
}

# head_start VENV LOCK: pip builds pyspark, without zipping its jars again, while it installs the rest.
# That halves its time. The install proper reports any failure.
head_start() {
    ! uv --version >/dev/null 2>&1 || return 0
    local others='import sys, tomllib
for each in tomllib.load(sys.stdin.buffer)["project"]["dependencies"]:
    each.startswith("pyspark") or print(each)'
    install "$1" --constraint "$2" pyspark --config-settings=--build-option=--compression=stored &
    install "$1" --constraint "$2" --requirement <("$1/bin/python" -c "$others" <"$root/pyproject.toml") || true
    wait
}

prepare() {
    local extras=${1:-} lock=${CLIQUETRUST_LOCK:-$root/requirements.lock} stamp
    find_java
    stamp=$venv/.installed-$({ echo "$root $extras"; cat "$lock" "$root/pyproject.toml"; } | cksum | cut -d' ' -f1)
    # The first command of all has waited for the install, so the second one warms up. A failure stops nothing.
    if [ -e "$stamp" ] && mkdir "$stamp-warmed" 2>/dev/null; then
        [ -e "$venv/cliquetrust-classes.jsa" ] || "$venv/bin/cliquetrust" warm >&2 || true
    fi
    [ -e "$stamp" ] || (
        # Two first runs at once take turns.
        if command -v flock >/dev/null; then exec 9<"$lock" && flock 9; fi
        [ ! -e "$stamp" ] || exit 0
        echo "Installing cliquetrust's dependencies in $venv" >&2
        if [ ! -x "$venv/bin/python" ]; then
            new_venv "$venv"
            head_start "$venv" "$lock" 2>/dev/null
        fi
        install "$venv" --constraint "$lock" --editable "$root${extras:+[$extras]}" || exit
        touch "$stamp"
    )
    export PATH=$venv/bin:$PATH
}

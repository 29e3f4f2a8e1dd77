# shellcheck shell=bash
# What the scripts in .ci/parts and benchmarks share. Source it; it moves to the repository's root.
set -euo pipefail
ROOT=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
CACHE=${XDG_CACHE_HOME:-$HOME/.cache}/dl4j-distributed
mkdir -p "$CACHE"
cd "$ROOT"

fail() {
  echo "FAILED: $*" >&2
  exit 1
}

# retry COMMAND...: for downloads, which fail now and then for no reason of ours.
retry() {
  "$@" || { sleep 5 && "$@"; } || { sleep 20 && "$@"; }
}

# debian_packages NAME...: installs those that are missing, and starts none of their services.
debian_packages() {
  local name missing=()
  for name in "$@"; do
    [ "$(dpkg-query -W -f '${db:Status-Status}' "$name" 2>/dev/null)" = installed ] || missing+=("$name")
  done
  [ ${#missing[@]} -gt 0 ] || return 0
  echo "Installing ${missing[*]}" >&2
  (
    flock 9
    if [ ! -e /usr/sbin/policy-rc.d ]; then
      trap 'rm -f /usr/sbin/policy-rc.d' EXIT
      printf '#!/bin/sh\nexit 101\n' >/usr/sbin/policy-rc.d
      chmod +x /usr/sbin/policy-rc.d
    fi
    export DEBIAN_FRONTEND=noninteractive
    retry apt-get update -qq 9>&- || true
    retry apt-get install -y -qq --no-install-recommends -o DPkg::Lock::Timeout=600 "${missing[@]}" 9>&-
  ) 9>"$CACHE/apt.lock" >"$CACHE/apt.log" 2>&1 || {
    tail -n 30 "$CACHE/apt.log" >&2
    fail "could not install ${missing[*]}"
  }
}

# conda_env NAME PACKAGE...: makes $CACHE/NAME from conda-forge, unless it holds just those already.
conda_env() {
  local prefix=$CACHE/$1
  shift
  (
    flock 9
    [ "$(cat "$prefix/.packages" 2>/dev/null)" != "$*" ] || exit 0
    command -v micromamba >/dev/null || fail "installing $* needs micromamba on the PATH"
    echo "Installing $* into $prefix" >&2
    rm -rf "$prefix"
    retry micromamba create -q -y -p "$prefix" -c conda-forge "$@" >&2 || fail "could not install $*"
    echo "$*" >"$prefix/.packages"
  ) 9>"$prefix.lock"
}

# isolated COMMAND...: runs a program, or a function of this file, in a network of its own with only
# loopback. mpirun, torchrun, sshd and Spark listen on every interface, whatever they are told.
isolated() {
  local user=()
  [ "$EUID" -eq 0 ] || user=(--map-root-user)
  command -v ip >/dev/null || debian_packages iproute2
  # shellcheck disable=SC2016 # The inner shell expands these.
  unshare --net "${user[@]}" bash -c 'source "$1/.ci/lib.sh"; cd "$2"; shift 2; ip link set lo up; "$@"' \
    isolated "$ROOT" "$PWD" "$@"
}

# built: compiles and packages every module, unless this run has done so. Call it before `isolated`.
built() {
  [ -z "${CI_BUILT:-}" ] || return 0
  (cd "$ROOT" && mvn -B -q -Dquick -DskipTests package) >&2
  export CI_BUILT=1
}

# test_classpath MODULE: prints the module's classes, its tests and all that they need.
test_classpath() {
  local target=$ROOT/$1/target
  echo "$target/test-classes:$target/classes:$(cat "$target/test-classpath.txt")"
}

# main_job DIRECTORY ACCURACY COMMAND...: runs the Fashion-MNIST example there, and checks its result.
main_job() {
  local directory=$1 least=$2 accuracy
  shift 2
  accuracy=$(cd "$directory" && "$@" | tee >(cat >&2) | sed -n 's/^accuracy //p') || fail "$*"
  awk -v got="$accuracy" -v least="$least" 'BEGIN { exit !(got + 0 >= least) }' ||
    fail "the accuracy is '$accuracy', below $least"
  [ -s "$directory/fashion-mnist.zip" ] || fail "no model was saved"
}

# no_skips REPORT...: fails if a JUnit XML report has a skipped test, unless it lacked a "real GPU".
no_skips() {
  perl -0777 -ne '
    for (split /<testcase\b/) {
      my ($why) = m{(<skipped\b(?:[^>]*/>|.*?</skipped>))}s or next;
      next if $why =~ /real GPU/;
      my ($name) = /\bname="([^"]*)"/;
      print STDERR "Skipped in $ARGV: $name: ", substr($why, 0, 300), "\n";
      $skipped = 1;
    }
    END { $? = 1 if $skipped }' "$@" || fail "CI must install what every test needs"
}

# junit MODULE TAG [JVM FLAG...]: runs the module's tests whose tags match, set up as under Maven.
junit() {
  local module=$1 tag=$2
  shift 2
  built
  local target=$ROOT/$module/target
  local reports=$target/tagged-reports/${tag//[^a-zA-Z0-9-]/_}
  rm -rf "$reports"
  (
    cd "$ROOT/$module"
    OMP_NUM_THREADS=1 java -XX:TieredStopAtLevel=1 -XX:+UseSerialGC -Xmx3g -ea \
      -Dproject.root="$ROOT" -Djunit.jupiter.execution.timeout.default=10m \
      -Djqwik.database="$target/jqwik-database" -Djqwik.reporting.onlyfailures=true \
      "$@" -cp "$(test_classpath "$module")" org.junit.platform.console.ConsoleLauncher execute \
      --scan-classpath "$target/test-classes" --include-classname '.*(Test|IT)' --include-tag "$tag" \
      --fail-if-no-tests --disable-banner --disable-ansi-colors --details-theme=ascii \
      --reports-dir "$reports"
  ) || fail "the tests tagged $tag in $module"
  no_skips "$reports"/*.xml
}

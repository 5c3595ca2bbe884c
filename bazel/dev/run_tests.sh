#!/usr/bin/env bash
# usage: run-tests [-j JOBS] [-t SECONDS] [-u WRAPPER] [PATTERN...] [-- ARGUMENT...]
#
# Runs a bundle's suites: all that are listed in ./suites, or those whose names match a pattern.
# A test that would skip for want of a GPU fails, unless STREW_TEST_REQUIRE_GPU=0.
#   -j  suites at a time (4)       -t  each suite's time limit (300)
#   -u  a command to run each suite under, such as 'compute-sanitizer --target-processes all'
# Arguments after -- go to each suite. Logs are kept in $LOGS (./logs).
set -uo pipefail
cd "$(dirname "$(readlink -f "$0")")" || exit
# shellcheck source=bazel/dev/tally.sh
source tally.sh

jobs=4 limit=300 wrapper=() patterns=() names=()
while getopts j:t:u: flag; do
    case $flag in
    j) jobs=$OPTARG ;;
    t) limit=$OPTARG ;;
    u) read -ra wrapper <<<"$OPTARG" ;;
    *) sed -n '2,8s/^# \?//p' run-tests >&2 && exit 2 ;;
    esac
done
shift $((OPTIND - 1))
while (($#)) && [[ $1 != -* ]]; do patterns+=(-e "$1") && shift; done
[[ ${1:-} != -- ]] || shift
((${#patterns[@]})) || patterns=(-e .)

logs=$(realpath -m "${LOGS:-logs}")
mkdir -p "$logs"
export STREW_TEST_REQUIRE_GPU=${STREW_TEST_REQUIRE_GPU:-1}
[[ $STREW_TEST_REQUIRE_GPU != 0 ]] || unset STREW_TEST_REQUIRE_GPU

unpacked=$(mktemp -d) || exit
trap 'rm -rf "$unpacked"' EXIT
tar --extract --gzip --no-same-owner --file tests.tar.gz --directory "$unpacked" || exit
export TEST_SRCDIR=$unpacked/runfiles RUNFILES_DIR=$unpacked/runfiles TEST_WORKSPACE=strew
export LD_LIBRARY_PATH=$unpacked/test-lib${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}

log_of() { echo "$logs/${1//[\/:]/_}.log"; }

# run_suite NAME PROGRAM ENVIRONMENT ARGUMENT...: its log's last line is the verdict.
run_suite() (
    local verdict=passed log
    log=$(log_of "$1")
    TEST_TMPDIR=$(mktemp -d)
    eval "export TEST_TMPDIR $3"
    cd "$RUNFILES_DIR/strew" && SECONDS=0
    timeout -k 5 "$limit" "${wrapper[@]}" "./$2" "${@:4}" &>"$log" </dev/null ||
        verdict="failed with status $?"
    printf '\n%s\n' "$verdict" >>"$log"
    printf '%-50s %s in %d s\n' "$1" "$verdict" "$SECONDS"
    rm -rf "$TEST_TMPDIR"
)

while read -r name program environment; do
    grep -qE "${patterns[@]}" <<<"$name" || continue
    names+=("$name")
    while (($(jobs -rp | wc -l) >= jobs)); do wait -n; done
    run_suite "$name" "$program" "$environment" "$@" &
done <suites
wait
((${#names[@]})) || { echo "no suite matches: see $PWD/suites" >&2 && exit 2; }

for name in "${names[@]}"; do
    log=$(log_of "$name")
    read -r verdict _ < <(tail -n 1 "$log")
    tally "$verdict" "$log"
    [[ $verdict == passed ]] || { echo "--- $name, from $log" && tail -n 15 "$log" | cut -c 1-300; }
done
print_tally
((failed == 0))

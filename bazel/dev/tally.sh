# shellcheck shell=bash
# Counts test cases, for ./dev test and for a bundle's run-tests.

passed=0 failed=0 skipped=0

# tally VERDICT LOG...: adds one test program. Suites print "cases: N passed, N failed, N skipped";
# any other program is one case, and so is a failure that no case accounts for, such as a leak.
tally() {
    local verdict=$1 cases=0 failures=0 p f s
    shift
    while read -r _ p _ f _ s _; do
        ((passed += p, failed += f, skipped += s, cases += p + f + s, failures += f)) || true
    done < <(grep -ahsE '^cases: [0-9]+ passed, [0-9]+ failed, [0-9]+ skipped$' /dev/null "$@")
    case $verdict in
    passed) ((cases > 0 || ++passed)) ;;
    failed) ((failures > 0 || ++failed)) ;;
    skipped) ((++skipped)) ;;
    esac
}

print_tally() { echo "$passed passed, $failed failed, $skipped skipped"; }

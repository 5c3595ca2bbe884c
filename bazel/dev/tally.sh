# shellcheck shell=bash
# Counts test cases, for ./dev test and for a bundle's run-tests.

passed=0 failed=0 skipped=0 skip_reasons=()

# tally VERDICT LOG...: adds one test program. Suites print "cases: N passed, N failed, N skipped";
# any other program is one case, and so is a failure that no case accounts for, such as a leak.
# Suites also print "skipped case: REASON" for each skip.
tally() {
    local verdict=$1 cases=0 failures=0 p f s
    shift
    while read -r _ p _ f _ s _; do
        ((passed += p, failed += f, skipped += s, cases += p + f + s, failures += f)) || true
    done < <(grep -ahsE '^cases: [0-9]+ passed, [0-9]+ failed, [0-9]+ skipped$' /dev/null "$@")
    mapfile -t -O "${#skip_reasons[@]}" skip_reasons \
        < <(grep -ahs '^skipped case: ' /dev/null "$@" | cut -d ' ' -f 3-)
    case $verdict in
    passed) ((cases > 0 || ++passed)) ;;
    failed) ((failures > 0 || ++failed)) ;;
    skipped) ((++skipped)) && skip_reasons+=("the build lacks a dependency") ;;
    esac
}

# Prints the reasons for any skips, the commonest first, and then the counts.
print_tally() {
    ((${#skip_reasons[@]} == 0)) || printf '%s\n' "${skip_reasons[@]}" | sort | uniq -c |
        sort -srn | sed -E 's/^ *([0-9]+) (.*)/ \2 (\1)/; 1s/^/skipped:/' | paste -sd ,
    echo "$passed passed, $failed failed, $skipped skipped"
}

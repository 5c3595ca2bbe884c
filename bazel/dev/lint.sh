# shellcheck shell=bash
# ./dev lint and ./dev format.

# shellcheck disable=SC2034 # `on` reads these by name
{
    c_files=('*.c' '*.h' '*.cc' '*.cu' '*.cuh' '*.inc')
    bazel_files=('*BUILD' '*WORKSPACE' '*.bazel' '*.bzl')
    shell_files=(dev .ci/run '*.sh')
    python_files=('*.py' '*.pyi')
    python_source=('*.py' '*.pyi' ':!tests')
}

# Bazel 7 has the C and shell rules built in, and loading them instead would need a network.
buildifier_warnings=-native-cc-binary,-native-cc-common,-native-cc-import,-native-cc-info
buildifier_warnings+=,-native-cc-library,-native-cc-test,-native-sh-binary,-native-sh-test
buildifier_warnings+=,-function-docstring-args,-function-docstring-return

# on PATTERNS COMMAND...: runs the command on the files that match the array of that name.
on() {
    local -n patterns=$1
    local file
    git ls-files -z --cached --others --exclude-standard -- "${patterns[@]}" |
        while read -r -d '' file; do [[ ! -f $file ]] || printf '%s\0' "$file"; done |
        xargs -0 --no-run-if-empty "${@:2}"
}

# shellcheck disable=SC2154 # setup.sh sets $tools
command_lint() {
    need_build_tools
    need_test_tools
    need_linters
    local faults=()
    on c_files clang-format --dry-run --Werror || faults+=(clang-format)
    on bazel_files buildifier -mode=check -lint=warn -warnings="$buildifier_warnings" ||
        faults+=(buildifier)
    on shell_files shellcheck --external-sources || faults+=(shellcheck)
    on python_files ruff check --quiet || faults+=(ruff)
    on python_files ruff format --quiet --diff || faults+=("ruff format")
    on python_source mypy --python-executable "$tools/python/bin/python3" || faults+=(mypy)
    # A fixed PATH keeps results cached from one shell to the next.
    bazel build --config=tidy "--action_env=PATH=$(dirname "$(type -P clang-tidy)"):/usr/bin:/bin" \
        //... || faults+=(clang-tidy)
    ((${#faults[@]} == 0)) || die "lint failed: ${faults[*]} (./dev format mends formatting)"
    say "lint passed"
}

command_format() {
    need_linters
    on c_files clang-format -i
    on bazel_files buildifier
    on python_files ruff format --quiet
}

# shellcheck shell=bash
# ./dev install, dist, wheel, python and bundle.

version=$(sed -n 's/^#define STREW_VERSION "\(.*\)"$/\1/p' include/strew/status.h)

# install_templates FOLDER FILE...
install_templates() {
    local file
    for file in "${@:2}"; do
        sed "s/@VERSION@/$version/" "$file" | install -D -m 644 /dev/stdin "$1/${file##*/}"
    done
}

# Nothing in the layout names the prefix, so it can be moved.
lay_out() {
    local prefix=$1 header
    need_build_tools
    bazel build --show_result=0 //:shared //:static //cli:strew
    install -D -s bazel-bin/cli/strew "$prefix/bin/strew"
    install -D -s bazel-bin/libstrew.so.0 "$prefix/lib/libstrew.so.$version"
    ln -sf "libstrew.so.$version" "$prefix/lib/libstrew.so.0"
    ln -sf libstrew.so.0 "$prefix/lib/libstrew.so"
    install -m 644 bazel-bin/libstrew.a "$prefix/lib/libstrew.a"
    for header in include/strew.h include/strew/*.h; do
        install -D -m 644 "$header" "$prefix/$header"
    done
    install_templates "$prefix/lib/pkgconfig" bazel/package/*.pc
    install_templates "$prefix/lib/cmake/strew" bazel/package/*.cmake
    install -D -m 644 -t "$prefix/share/strew" share/strew/steps.txt
    install -D -m 644 -t "$prefix/share/doc/strew" bazel/package/NOTICE
}

command_install() {
    lay_out "$1"
    say "installed strew in $1"
    have_toolkit || say "to use a GPU, export STREW_NVRTC_LIBRARY=$STREW_NVRTC_LIBRARY"
}

command_dist() (
    name=strew-$version-linux-$(uname -m)
    stage=$(mktemp -d)
    trap 'rm -rf "$stage"' EXIT
    lay_out "$stage/$name"
    mkdir -p "$1"
    tar --create --gzip --file "$1/$name.tar.gz" --sort=name --owner=0 --group=0 --numeric-owner \
        --mode=go=u-w --directory "$stage" "$name"
    say "wrote $1/$name.tar.gz"
)

# pip would change PATH, and Bazel would then build everything anew.
# shellcheck disable=SC2154 # setup.sh sets $tools
command_wheel() {
    conda_install wheel python=3.11 'hatchling>=1.27' ||
        die "cannot install Hatchling (is micromamba on PATH?)"
    "$tools/wheel/bin/python3" -B -m hatchling build --target wheel --directory "$1"
}

command_python() {
    need_build_tools
    need_python || die "cannot install Python's and DLPack's headers (is micromamba on PATH?)"
    bazel build --show_result=0 //python:package
    install -s bazel-bin/python/strew/_core.abi3.so python/strew/
    say "to import strew, export PYTHONPATH=$PWD/python"
}

# Prints one line per test: its name, its path under bazel-bin, and its `env` as shell words.
list_tests() {
    bazel cquery --output=starlark --starlark:file=bazel/dev/describe_test.cquery \
        'tests(//...) except attr(tags, "\b(fuzz|manual|no-bundle)\b", //...)' | grep .
}

# The tests' runfiles merge into one tree, in which each finds its data as it does under Bazel.
bundle_tests() {
    local bundle=$1 program
    mkdir -p "$bundle/runfiles"
    list_tests >"$bundle/suites"
    while read -r _ program _; do
        cp -RLf --no-preserve=ownership "bazel-bin/$program.runfiles/." "$bundle/runfiles"
        chmod -R u+w "$bundle/runfiles"
    done <"$bundle/suites"
    rm -f "$bundle/runfiles/MANIFEST"
    install bazel/dev/run_tests.sh "$bundle/run-tests"
    install -m 644 bazel/dev/tally.sh "$bundle/tally.sh"
}

# Strips the tests, and adds the libraries that they load but for the C and C++ runtimes.
bundle_libraries() {
    local bundle=$1 file
    mkdir "$bundle/test-lib"
    while read -r file; do
        strip --strip-unneeded "$file" 2>/dev/null || continue
        ldd "$file" 2>/dev/null || true
    done < <(find "$bundle/runfiles" -type f -perm -u+x) |
        awk '$3 ~ /^\// && $1 !~ /^lib(c|m|dl|rt|pthread|resolv|gcc_s|stdc\+\+|strew|cuda)\.so/ {
            print $3 }' | sort -u | xargs --no-run-if-empty cp -L -t "$bundle/test-lib"
}

# Each test holds a copy of the library, so together they are most of a bundle.
compress_tests() {
    tar --create --gzip --remove-files --file "$1/tests.tar.gz" --directory "$1" runfiles test-lib
}

# bundle_folder BUNDLE FOLDER: the folder's sources, and what Bazel builds from them.
bundle_folder() {
    local bundle=$1 folder=$2 file
    [[ -d $folder ]] || return 0
    git ls-files -z --cached --others --exclude-standard -- "$folder" ':!*BUILD' |
        xargs -0 cp --parents -t "$bundle"
    while read -r file; do
        install -D -s "$file" "$bundle/${file#bazel-out/*/bin/}"
    done < <(bazel cquery --output=files "kind(cc_binary, //$folder/...)")
}

command_bundle() {
    local bundle=$1 folder
    [[ ! -e $bundle || -f $bundle/suites || -z $(ls -A "$bundle") ]] ||
        die "$bundle exists and is not a bundle: name another folder"
    need_build_tools
    need_test_tools
    bazel build --show_result=0 //...
    rm -rf "$bundle"
    mkdir -p "$bundle"
    bundle_tests "$bundle"
    bundle_libraries "$bundle"
    compress_tests "$bundle"
    command_install "$bundle"
    for folder in examples python benchmarks; do bundle_folder "$bundle" $folder; done
    say "bundled $(du -sh "$bundle" | cut -f1): copy $bundle to the GPU machine, and run run-tests in it"
}

# shellcheck shell=bash
# Finds or installs what the commands of ./dev need. All but the compilers goes into one folder of
# the user's own, so that root is not needed and the system stays as it is.

tools=${XDG_CACHE_HOME:-$HOME/.cache}/strew-dev
bazel_version=$(<.bazelversion)

say() { echo "dev: $*" >&2; }
have() { type -P "$1" >/dev/null; }

die() {
    say "$*"
    exit 1
}

# alone NAME COMMAND...: several checkouts share the folder, and must not install one thing at once.
alone() {
    mkdir -p "$tools"
    (flock 9 && "${@:2}" 9>&-) 9>"$tools/$1.lock"
}

# conda_install FOLDER PACKAGE...: fails if there is no conda client. A stamp marks a whole install.
conda_install() { alone "$1" conda_create "$@"; }

conda_create() {
    local prefix=$tools/$1 client
    shift
    [[ -f $prefix/installed && $(<"$prefix/installed") == "$*" ]] && return
    client=$(type -P micromamba mamba conda | head -n 1)
    [[ -n $client ]] || return 1
    say "installing $* from conda-forge into $prefix"
    rm -rf "$prefix"
    "$client" create --yes --quiet --prefix "$prefix" --override-channels --channel conda-forge \
        "$@" >&2 || return 1
    echo "$*" >"$prefix/installed"
}

# Unpacks Debian packages, with those of their dependencies that the system lacks.
debian_unpack() {
    have apt-get || die "install these, or their equivalents on this system: $*"
    say "unpacking Debian's $* into $tools/debian"
    local work=$tools/apt packages archive
    local apt=(apt-get -qq -o "Dir::State::Lists=$work/lists" -o "Dir::Cache=$work/cache"
        -o Debug::NoLocking=1 -o "APT::Sandbox::User=$(id -un)")
    rm -rf "$work"
    mkdir -p "$work/lists/partial" "$work/cache/archives/partial"
    # The system's hooks, which run after an update, expect root.
    echo '#clear APT::Update::Post-Invoke; #clear APT::Update::Post-Invoke-Success;' >"$work/conf"
    "${apt[@]}" -c "$work/conf" update >&2
    mapfile -t packages < <("${apt[@]}" --simulate --no-install-recommends install "$@" |
        awk '$1 == "Inst" { print $2 }')
    ((${#packages[@]})) || die "apt cannot provide $*"
    (cd "$work" && "${apt[@]}" download "${packages[@]}" >&2)
    for archive in "$work"/*.deb; do dpkg -x "$archive" "$tools/debian"; done
    rm -rf "$work"
}

# need_headers HEADER:PACKAGE...
need_headers() { alone debian unpack_missing_headers "$@"; }

unpack_missing_headers() {
    local pair missing=()
    for pair; do
        local file=include/${pair%:*}
        [[ -e /usr/$file || -e /usr/local/$file || -e $tools/debian/usr/$file ]] ||
            missing+=("${pair#*:}")
    done
    ((${#missing[@]} == 0)) || debian_unpack "${missing[@]}"
}

# Compilers do not work from another folder, so only root can add one.
system_install() {
    { ((EUID == 0)) && have apt-get; } || die "a compiler is missing: sudo apt-get install $*"
    say "installing Debian's $*"
    apt-get -qq update >&2
    DEBIAN_FRONTEND=noninteractive apt-get -qq install --no-install-recommends "$@" >&2
}

# Prints the path of a Bazel release, checked against the checksum that is published with it.
download_bazel() {
    local name
    name=bazel-$bazel_version-linux-$(uname -m | sed s/aarch64/arm64/)
    local url=https://github.com/bazelbuild/bazel/releases/download/$bazel_version/$name
    if [[ ! -x $tools/$name ]]; then
        say "downloading $url"
        mkdir -p "$tools"
        curl -fsSL -o "$tools/$name" "$url" ||
            die "cannot download Bazel: put Bazel 7 or micromamba on PATH"
        curl -fsSL "$url.sha256" | (cd "$tools" && sha256sum --check --quiet >&2) ||
            die "$tools/$name does not match its checksum"
        chmod +x "$tools/$name"
    fi
    echo "$tools/$name"
}

# Other major versions want a module registry, or cannot run C tests offline.
need_bazel() {
    local program prefix
    if have bazel && [[ $(command bazel --version 2>/dev/null) == "bazel 7."* ]]; then
        program=$(readlink -f "$(type -P bazel)")
    elif conda_install bazel "bazel=$bazel_version"; then
        program=$tools/bazel/bin/bazel
    else
        program=$(download_bazel)
    fi
    bazel_command=("$program")

    # conda's wrapper splits arguments at spaces, and its Bazel works only with the Java beside it.
    prefix=${program%/bin/*}
    if [[ -d $prefix/conda-meta && -x $prefix/bin/bazel-real ]]; then
        bazel_command=(env "JAVA_HOME=$prefix/lib/jvm" "$prefix/bin/bazel-real"
            "--install_base=$(echo "$prefix"/share/bazel/install/*)")
    fi
}

bazel() { "${bazel_command[@]}" "$@"; }

# install_cuda VERSION: CUDA's headers and NVRTC. Prints the library's path.
install_cuda() {
    conda_install "cuda-$1" "cuda-version=$1" cuda-nvrtc-dev cuda-driver-dev cuda-cudart-dev ||
        die "cannot install CUDA $1: put micromamba or conda on PATH, or a toolkit in CUDA_HOME"
    echo "$tools/cuda-$1/lib/libnvrtc.so.${1%%.*}"
}

# install_nvrtc VERSION: the same without headers.
install_nvrtc() {
    conda_install "nvrtc-$1" "cuda-nvrtc=$1" ||
        die "cannot install NVRTC $1: put micromamba or conda on PATH"
    echo "$tools/nvrtc-$1/lib/libnvrtc.so.${1%%.*}"
}

have_toolkit() {
    local nvcc root
    nvcc=$(readlink -f "$(type -P nvcc)") || true
    for root in "${CUDA_HOME:-}" "${nvcc%/bin/nvcc}" /usr/local/cuda; do
        [[ -n $root && -f $root/include/nvrtc.h ]] && return
    done
    return 1
}

# Prints the lines for .bazelrc.setup. Drivers before 580 cannot load what CUDA 13 compiles.
provide_cuda() {
    local version=13.0 driver library
    driver=$(nvidia-smi --query-gpu=driver_version --format=csv,noheader 2>/dev/null) || true
    [[ $driver =~ ^[0-9]+ ]] && ((BASH_REMATCH[0] < 580)) && version=12.9
    library=$(install_cuda $version) || exit
    export STREW_NVRTC_LIBRARY=${STREW_NVRTC_LIBRARY:-$library}
    echo "common '--repo_env=CUDA_HOME=$(echo "$tools/cuda-$version"/targets/*-linux)'"
    echo "build '--test_env=STREW_NVRTC_LIBRARY=$library'"
}

need_build_tools() {
    { have gcc && have g++; } || system_install g++
    need_headers xxhash.h:libxxhash-dev ini.h:libinih-dev
    need_bazel
    {
        echo "# Written by ./dev, so that plain Bazel commands find what it installed."
        echo "common '--repo_env=STREW_TOOLS=$tools'"
        echo "build '--test_env=PYTHON=$tools/python/bin/python3'"
        have_toolkit || provide_cuda
    } >.bazelrc.setup
}

need_python() { conda_install python python=3.11 numpy 'dlpack>=1.3,<2'; }

need_test_tools() {
    need_headers criterion/criterion.h:libcriterion-dev
    need_python || say "skipping the tests that need Python, which comes from conda-forge"
}

need_consumer_tools() {
    need_python || die "cannot install Python (is micromamba on PATH?)"
    { have cmake && have make && have pkg-config; } ||
        conda_install consumers cmake make pkg-config ||
        die "cannot install CMake, make and pkg-config"
}

need_fuzzer() {
    { have clang && compgen -G "$(clang --print-runtime-dir)/libclang_rt.fuzzer*" >/dev/null; } ||
        system_install clang libclang-rt-dev
}

# Versions are pinned because each release formats and warns a little differently.
need_linters() {
    local packages=(buildifier=8 shellcheck=0.11 ruff=0.16 mypy=2.3)
    [[ $(clang-format --version 2>&1) == *"version 14."* ]] && have clang-tidy ||
        packages+=(clang-tools=14)
    conda_install lint "${packages[@]}" || die "cannot install the linters (is micromamba on PATH?)"
    PATH=$tools/lint/bin:$PATH
}

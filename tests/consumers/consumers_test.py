"""Programs outside the checkout, built against each kind of package. ./dev consumers runs this."""

import functools
import os
import re
import shlex
import shutil
import subprocess
import sys
import tarfile
import tempfile
import unittest
from pathlib import Path

ROOT = Path.cwd()
HERE = ROOT / "tests/consumers"
SCRATCH = Path(os.environ["TEST_TMPDIR"])
PACKAGES = SCRATCH / "packages"
STRICT = ["-Wall", "-Wextra", "-Wpedantic", "-Werror"]
RESULT = "scatter: 2 4 9"
STAND_INS = {
    "platforms": [
        'use_repo(use_extension("//host:extension.bzl", "host_platform"), "host_platform")'
    ],
}


def run(*command, cwd, **variables):
    done = subprocess.run(
        command, cwd=cwd, env=os.environ | variables, capture_output=True, text=True
    )
    assert done.returncode == 0, f"{shlex.join(map(str, command))}\n{done.stdout}{done.stderr}"
    return done.stdout


@functools.cache
def prefix():
    """The archive, unpacked and then moved."""
    with tarfile.open(*PACKAGES.glob("*.tar.gz")) as archive:
        archive.extractall(SCRATCH / "unpacked", filter="data")
    [folder] = (SCRATCH / "unpacked").iterdir()
    return folder.rename(SCRATCH / "moved")


@functools.cache
def version():
    return re.search(r'STREW_VERSION "(.*)"', (ROOT / "include/strew/status.h").read_text())[1]


@functools.cache
def repository():
    """The URL and commit of the files as they are, however shallow or changed the checkout is."""
    folder = SCRATCH / "repository"
    names = run("git", "ls-files", "-z", "--cached", "--others", "--exclude-standard", cwd=ROOT)
    for name in filter(os.path.isfile, names.split("\0")):
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(name, folder / name)
    git = functools.partial(run, "git", cwd=folder, GIT_CONFIG_GLOBAL=os.devnull)
    git("init")
    git("add", ".")
    git("-c", "user.name=strew", "-c", "user.email=", "commit", "--message=Snapshot")
    return folder.as_uri(), git("rev-parse", "HEAD").strip()


class ConsumerTest(unittest.TestCase):
    """Each test works in a folder of its own, which starts with the quickstart in it."""

    def setUp(self):
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory()))
        self.call = functools.partial(run, cwd=self.folder)
        shutil.copy(ROOT / "examples/quickstart.c", self.folder)

    def write(self, name, *lines):
        (self.folder / name).parent.mkdir(parents=True, exist_ok=True)
        (self.folder / name).write_text("\n".join(lines) + "\n")

    def loads_strew(self, program):
        return "[libstrew.so.0]" in self.call("readelf", "--dynamic", program)


class PkgConfigTest(ConsumerTest):
    def pkg_config(self, *arguments):
        return self.call("pkg-config", *arguments, PKG_CONFIG_PATH=f"{prefix()}/lib/pkgconfig")

    def build_and_run(self, package, *command):
        self.call(*command, *STRICT, *shlex.split(self.pkg_config("--cflags", "--libs", package)))
        self.assertEqual(self.loads_strew("a.out"), package == "strew")
        return self.call("./a.out", LD_LIBRARY_PATH=f"{prefix()}/lib")

    def test_shared(self):
        self.assertIn(RESULT, self.build_and_run("strew", "gcc", "-std=c99", "quickstart.c"))
        self.assertIn("strew_scatter@STREW_0.1", self.call("nm", "--dynamic", "a.out"))

    def test_static(self):
        self.assertIn(RESULT, self.build_and_run("strew-static", "gcc", "-std=c99", "quickstart.c"))

    def test_cpp_with_dlpack(self):
        command = ["g++", "-std=c++11", "-isystem", f"{sys.prefix}/include", HERE / "consumer.cc"]
        self.assertIn(RESULT, self.build_and_run("strew", *command))

    def test_the_readme_example(self):
        [source] = re.findall(r"^```c\n(.*?)^```", (ROOT / "README.md").read_text(), re.M | re.S)
        self.write("readme.c", source)
        printed = self.build_and_run("strew", "gcc", "-std=c99", "readme.c")
        self.assertIn(f"/* {printed.strip()} */", source, "a comment must give the output")

    def test_the_recommender_finds_its_steps(self):
        flags = shlex.split(self.pkg_config("--cflags", "--libs", "strew-static"))
        self.call("gcc", "-std=c99", ROOT / "examples/recommender.c", *STRICT, *flags)
        for package in ("strew", "strew-static"):
            steps = self.pkg_config("--variable=steps_file", package).strip()
            self.assertIn("step 10", self.call("./a.out", steps, "cpu"))

    def test_all_state_one_version(self):
        self.assertEqual(self.pkg_config("--modversion", "strew").strip(), version())
        self.assertIn(version(), self.call(prefix() / "bin/strew", "info"))
        self.assertIn(f'version = "{version()}"', (ROOT / "MODULE.bazel").read_text())


class CMakeTest(ConsumerTest):
    def configure(self, wanted):
        self.write(
            "CMakeLists.txt",
            "cmake_minimum_required(VERSION 3.16)",
            "project(consumer C)",
            f"find_package(strew {wanted} REQUIRED)",
            "add_executable(with_shared quickstart.c)",
            "target_link_libraries(with_shared strew::strew)",
            "add_executable(with_static quickstart.c)",
            "target_link_libraries(with_static strew::static)",
            "add_custom_target(info ALL strew::cli info)",
            "configure_file(${strew_STEPS_FILE} steps.txt COPYONLY)",
        )
        self.call("cmake", "-B", "build", f"-DCMAKE_PREFIX_PATH={prefix()}")

    def test_find_package(self):
        self.configure("0.1")
        self.assertIn("[q8_0_lookup]", (self.folder / "build/steps.txt").read_text())
        self.assertIn(version(), self.call("cmake", "--build", "build"))
        for program, is_shared in [("build/with_shared", True), ("build/with_static", False)]:
            self.assertIn(RESULT, self.call(program))
            self.assertEqual(self.loads_strew(program), is_shared)

    def test_a_later_version_is_not_found(self):
        with self.assertRaisesRegex(AssertionError, "compatible"):
            self.configure("0.999")


class BazelTest(ConsumerTest):
    def setUp(self):
        super().setUp()
        shutil.copytree(ROOT / "bazel/offline_rules", self.folder / "offline_rules")
        # The sandbox would hide /tmp, and with it any tools that ./dev installed there.
        setup = (ROOT / ".bazelrc.setup").read_text()
        self.write(".bazelrc", setup, "build --sandbox_add_mount_pair=/tmp")
        self.write("BUILD", 'cc_binary(name = "app", srcs = ["quickstart.c"], deps = ["@strew"])')
        self.bazel = functools.partial(self.call, *shlex.split(os.environ["BAZEL"]))

    def check_app(self, *flags):
        self.addCleanup(self.bazel, "clean", "--expunge", *flags)
        self.assertIn(RESULT, self.bazel("run", *flags, "//:app"))

    def test_git_repository(self):
        url, commit = repository()
        self.write(
            "WORKSPACE",
            'load("@bazel_tools//tools/build_defs/repo:git.bzl", "git_repository")',
            f'git_repository(name = "strew", remote = "{url}", commit = "{commit}")',
            'load("@strew//bazel:dependencies.bzl", "strew_dependencies")',
            "strew_dependencies()",
            *(
                f'local_repository(name = "{name}", path = "offline_rules")'
                for name in ["bazel_skylib", "rules_cc", "rules_python"]
            ),
        )
        self.check_app("--noenable_bzlmod")

    def stand_in_for_the_registry(self):
        """Returns overrides for the modules that Bazel itself depends on."""
        self.write("WORKSPACE")
        install_base = Path(self.bazel("info", "--noenable_bzlmod", "install_base").strip())
        (self.folder / "WORKSPACE").unlink()
        own_module = (install_base / "embedded_tools/MODULE.bazel").read_text()
        for name in re.findall(r'bazel_dep\(name = "(\w+)"', own_module):
            source = install_base / name if name == "platforms" else self.folder / "offline_rules"
            shutil.copytree(source, self.folder / "modules" / name)
            lines = [f'module(name = "{name}")', *STAND_INS.get(name, [])]
            self.write(f"modules/{name}/MODULE.bazel", *lines)
            yield f'local_path_override(module_name = "{name}", path = "modules/{name}")'

    def test_module(self):
        url, commit = repository()
        self.write(
            "MODULE.bazel",
            'bazel_dep(name = "strew")',
            f'git_override(module_name = "strew", remote = "{url}", commit = "{commit}")',
            *self.stand_in_for_the_registry(),
        )
        self.check_app("--noenable_workspace", "--lockfile_mode=off")


class PipTest(ConsumerTest):
    def install(self, *requirements):
        self.call(sys.executable, "-m", "venv", "venv")
        self.python = functools.partial(self.call, "venv/bin/python", "-I")
        self.python("-m", "pip", "install", "numpy", *requirements)
        self.assertIn(RESULT, self.python(HERE / "consumer.py"))
        [package] = self.folder.glob("venv/lib/*/site-packages/strew")
        sources = ROOT / "python/strew"
        for file in sources.rglob("*.py*"):
            if file.suffix != ".pyc":
                self.assertTrue((package / file.relative_to(sources)).exists(), file)

    def test_wheel(self):
        [wheel] = PACKAGES.glob(f"strew-{version()}-cp311-abi3-manylinux_2_*.whl")
        self.install(f"{wheel}[cuda13]", "mypy")
        self.python("-m", "mypy", "--strict", shutil.copy(HERE / "consumer.py", self.folder))
        library = prefix() / "lib/libstrew.so"
        used = self.python(HERE / "nvrtc_user.py", library, STREW_NVRTC_LIBRARY="")
        self.assertRegex(used, r"^\S+/site-packages/nvidia/\S+$")

    def test_git_url(self):
        url, commit = repository()
        self.install(f"git+{url}@{commit}")

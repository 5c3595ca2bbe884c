"""Hatchling's build hook: it has ./dev build the extension, which holds the library."""

import platform
import re
import subprocess
from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface

EXTENSION = "python/strew/_core.abi3.so"


def platform_tag(extension: Path) -> str:
    """The extension needs only glibc, so its newest symbol version says where it loads."""
    minor = max(map(int, re.findall(rb"\0GLIBC_2\.(\d+)", extension.read_bytes())))
    return f"manylinux_2_{minor}_{platform.machine()}"


class ExtensionHook(BuildHookInterface):  # type: ignore[misc]
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        root = Path(self.root)
        was_built = (root / "bazel-bin").exists()
        try:
            subprocess.run([root / "dev", "python"], check=True)
        finally:
            # pip deletes its clone, which would orphan Bazel's server and outputs.
            if not was_built and (root / "bazel-bin").exists():
                subprocess.run([root / "dev", "bazel", "clean", "--expunge"], check=False)
        build_data["artifacts"].append(f"/{EXTENSION}")
        build_data["pure_python"] = False
        build_data["tag"] = f"cp311-abi3-{platform_tag(root / EXTENSION)}"

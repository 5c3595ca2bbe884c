"""In torch_scatter, three functions have the names of the modules that hold them."""

import sys
from types import FunctionType, ModuleType


class _Package(ModuleType):
    def __setattr__(self, name: str, value: object) -> None:
        if not (isinstance(value, ModuleType) and isinstance(vars(self).get(name), FunctionType)):
            super().__setattr__(name, value)


def keep_functions() -> None:
    """Importing a submodule would put it in the place of its namesake."""
    sys.modules["strew.torch"].__class__ = _Package

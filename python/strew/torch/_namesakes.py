"""In torch_scatter, three functions have the names of the modules that hold them."""

import sys
from types import FunctionType, ModuleType


class _Package(ModuleType):
    """Importing a submodule would put it in the place of its namesake."""

    def __setattr__(self, name: str, value: object) -> None:
        if not (isinstance(value, ModuleType) and isinstance(vars(self).get(name), FunctionType)):
            super().__setattr__(name, value)


def keep_function(module: str) -> None:
    """Such a module exists only under the alias, so that strew.torch.scatter has one meaning."""
    if module.startswith("strew."):
        raise ModuleNotFoundError(f"{module} is a function; import it from strew.torch")
    sys.modules["strew.torch"].__class__ = _Package

"""The element types, as strew and as array libraries name them."""

from typing import NamedTuple


class Element(NamedTuple):
    name: str
    common_name: str
    size: int


FLOATS = (
    Element("f8e4m3", "float8_e4m3fn", 1),
    Element("f8e5m2", "float8_e5m2", 1),
    Element("f16", "float16", 2),
    Element("bf16", "bfloat16", 2),
    Element("f32", "float32", 4),
    Element("f64", "float64", 8),
)
_OTHERS = (
    Element("bool", "bool", 1),
    *(Element(f"i{bits}", f"int{bits}", bits // 8) for bits in (8, 16, 32, 64)),
    *(Element(f"u{bits}", f"uint{bits}", bits // 8) for bits in (8, 16, 32, 64)),
    *(Element(f"c{bits}", f"complex{bits}", bits // 8) for bits in (64, 128)),
)
_BY_NAME = {element.name: element for element in (*FLOATS, *_OTHERS)}


def find(name: str) -> Element:
    return _BY_NAME[name]


def is_float(name: str) -> bool:
    return _BY_NAME[name] in FLOATS


def named(common_name: str) -> Element:
    for element in _BY_NAME.values():
        if element.common_name == common_name:
            return element
    raise TypeError(f"strew has no element type {common_name}")


def common_name(name: str) -> str:
    return _BY_NAME[name].common_name

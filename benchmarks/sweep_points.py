"""The points of the sweep: fixed ones around and between the yardstick's jobs, and seeded ones."""

import math
import random
from collections.abc import Iterator
from dataclasses import dataclass, replace

K, M = 1000, 1000_000


@dataclass(frozen=True)
class Point:
    op: str  # "gather", or a scatter's reduction
    entries: int
    places: int
    width: int  # the extent of the other axis
    dtype: str = "f32"
    distribution: str = "uniform"  # only "unique" is promised; "distinct" is the same without that
    index: str = "i64"
    axis: int = 0
    elements: bool = False  # an index value for each element, not for each slice
    transposed: bool = False  # data and updates are views of column-major memory
    in_place: bool = False

    def __str__(self) -> str:
        words = [f"{self.op} {self.dtype}x{self.width} n={self.entries} places={self.places}"]
        words += [self.distribution] * (self.distribution != "uniform")
        words += [self.index] * (self.index != "i64") + [f"axis={self.axis}"] * self.axis
        words += [name for name in ("elements", "transposed", "in_place") if getattr(self, name)]
        return " ".join(words)

    def uniform_twin(self) -> "Point | None":
        is_skewed = self.distribution in ("zipf", "sorted", "sorted-zipf", "all-to-one")
        return replace(self, distribution="uniform") if is_skewed else None

    def small_table_twin(self) -> "Point | None":
        """The same updates in place, in a hundredth of the table if they still fit there."""
        fits = self.in_place and self.places >= 100 * self.entries
        return replace(self, places=self.places // 100) if fits else None


def widths() -> Iterator[Point]:
    for width in (1, 2, 3, 8, 17, 32, 100, 256, 602, 1024, 8192):
        entries = min(128 * M // width, 32 * M)
        yield Point("gather", entries, entries // 4, width)
        yield Point("sum", entries, entries // 8, width)


def sizes() -> Iterator[Point]:
    for entries in (K, 10 * K, 100 * K, M):
        yield Point("gather", entries, 100 * K, 64)
        yield Point("sum", entries, entries // 4, 64)
        yield Point("sum", entries, 4 * M, 32, in_place=True)
    yield Point("gather", 100 * M, 100 * M, 1)
    for places in (1, 100, 10 * K, M, 100 * M):
        yield Point("sum", 100 * M, places, 1)
    for places in (1, 64, 4 * K, 10 * M):
        yield Point("sum", 2 * M, places, 16)


def skews() -> Iterator[Point]:
    for distribution in ("zipf", "sorted", "all-to-one"):
        yield Point("sum", 16 * M, M, 1, distribution=distribution)
        yield Point("sum", 4 * M, 500 * K, 4, distribution=distribution)
        yield Point("mean", M, 100 * K, 100, distribution=distribution)
        yield Point("assign", M, M, 32, distribution=distribution)
    yield Point("max", 2 * M, 200 * K, 32, distribution="zipf")
    yield Point("sum", 500 * K, 50 * K, 256, "bf16", "sorted-zipf")
    yield Point("gather", 2 * M, 2 * M, 64, distribution="zipf")
    yield Point("max", 8 * M, M, 4, "f16", "zipf")
    yield Point("sum", 64 * M, 70 * K, 1, distribution="zipf")


def types() -> Iterator[Point]:
    for dtype in ("f64", "i32", "i64", "f16"):
        yield Point("sum", 16 * M, M, 1, dtype)
        yield Point("sum", M, 100 * K, 64, dtype)
    for width in (17, 101, 602):
        yield Point("sum", 48 * M // width, 6 * M // width, width, "bf16")
    yield Point("sum", 6 * K, 48 * K, 1001, "bf16", in_place=True)
    yield Point("gather", 4 * M, M, 17, "u8")
    yield Point("gather", 400 * K, 100 * K, 602, "f16")
    yield Point("gather", 32 * M, M, 1, index="i32")
    yield Point("gather", M, M, 100, "bf16", index="i32")
    yield Point("sum", 32 * M, M, 1, index="i32")
    yield Point("sum", 2 * M, 200 * K, 64, index="i32")


def reductions() -> Iterator[Point]:
    for entries, width in ((16 * M, 1), (M, 64)):
        for op in ("prod", "min", "mean", "assign"):
            yield Point(op, entries, entries // 8, width)
        yield Point("assign", entries, 2 * entries, width, distribution="unique", in_place=True)
        yield Point("assign", entries, 2 * entries, width, distribution="distinct", in_place=True)
    yield Point("max", 16 * M, M, 1, "i32")
    yield Point("assign", K, M, 128, "f16", in_place=True)


def large_tables() -> Iterator[Point]:
    for op, dtype in (("assign", "f32"), ("max", "f32"), ("mean", "f32"), ("sum", "bf16")):
        yield Point(op, 50 * K, 10 * M, 16, dtype, in_place=True)
    yield Point("mean", 50 * K, 100 * M, 4, in_place=True)


def layouts() -> Iterator[Point]:
    for op in ("gather", "sum"):
        yield Point(op, M, 100 * K, 64, transposed=True)
        yield Point(op, 100 * K, 20 * K, 602, axis=1)
        yield Point(op, 100 * K, 20 * K, 256, axis=1, transposed=True)
        yield Point(op, 256, 100, 100 * K, axis=1, elements=True)
        yield Point(op, 500 * K, 50 * K, 64, elements=True)
    yield Point("sum", 500 * K, 60 * K, 101, "bf16", transposed=True)
    yield Point("sum", 100 * K, 100 * K, 512, axis=1, elements=True)
    yield Point("gather", 8, 50 * K, 4 * K, axis=1, elements=True)
    yield Point("assign", 4 * K, 4 * K, 4 * K, axis=1, elements=True)


def draw(generator: random.Random) -> Point:
    def log_uniform(low: float, high: float) -> int:
        return round(math.exp(generator.uniform(math.log(low), math.log(high))))

    width = log_uniform(1, 8192)
    most = 100 * M // width
    op = generator.choice(["gather", "gather", "sum", "sum", "mean", "max", "assign"])
    dtypes = ["f32", "f32", "bf16", "f64"] + ["i32", "i64"] * (op != "mean")
    return Point(
        op,
        entries=log_uniform(K, most),
        places=log_uniform(16, most),
        width=width,
        dtype=generator.choice(dtypes),
        distribution=generator.choice(["uniform", "uniform", "zipf", "sorted"]),
        index=generator.choice(["i32", "i64"]),
        transposed=generator.random() < 0.15,
        in_place=op != "gather" and generator.random() < 0.3,
    )


def points(seed: int, draws: int = 20) -> list[Point]:
    """Each point comes after its twins."""
    generator = random.Random(seed)
    chosen = [*widths(), *sizes(), *skews(), *types(), *reductions(), *large_tables(), *layouts()]
    chosen += [draw(generator) for _ in range(draws)]
    families = [(point.uniform_twin(), point.small_table_twin(), point) for point in chosen]
    return list(dict.fromkeys(point for family in families for point in family if point))

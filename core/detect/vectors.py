"""The innermost loops of `tiles`, as vector instructions. Numba caches them with that file: touch it after a change."""

from collections.abc import Callable
from typing import Any

from llvmlite import ir  # type: ignore[import-untyped]
from numba.core import cgutils, types
from numba.extending import intrinsic

# GROUP x STRIP running sums fill half of the AVX2 or NEON registers, and their verdicts one 64-bit word.
STRIP = 16
GROUP = 4


class Vectors:
    """Writes LLVM code on STRIP floats at once. Numba's own loops keep such sums in memory, not in registers."""

    kind = ir.VectorType(ir.FloatType(), STRIP)

    def __init__(self, context: Any, builder: Any, kinds: Any, values: Any) -> None:
        self.builder = builder
        self.arguments = [
            context.make_array(kind)(context, builder, value) if isinstance(kind, types.Array) else value
            for kind, value in zip(kinds, values, strict=True)
        ]

    def at(self, array: Any, index: Any) -> Any:
        return self.builder.gep(array.data, [index])

    def load(self, pointer: Any) -> Any:
        return self.builder.load(self.builder.bitcast(pointer, self.kind.as_pointer()), align=4)

    def spread(self, pointer: Any) -> Any:
        first = self.builder.insert_element(self.kind(ir.Undefined), self.builder.load(pointer), ir.IntType(32)(0))
        return self.builder.shuffle_vector(first, first, ir.VectorType(ir.IntType(32), STRIP)(None))

    def point(self, strips: Any, row: Any) -> Any:
        """The address of a row's first feature. The next is STRIP floats further on."""
        build = self.builder
        lane = build.urem(row, row.type(STRIP))
        return self.at(strips, build.add(build.mul(build.sub(row, lane), build.extract_value(strips.shape, 1)), lane))

    def dots(self, strips: Any, first: Any, factors: list[Any], stride: int, starts: list[Any]) -> list[Any]:
        """To each start, add the dot products of one vector in `factors` with the strip that opens at row `first`."""
        build, strip = self.builder, self.point(strips, first)
        sums = [cgutils.alloca_once_value(build, start) for start in starts]  # type: ignore[no-untyped-call]
        with cgutils.for_range(build, build.extract_value(strips.shape, 1)) as loop:
            feature = self.load(build.gep(strip, [build.mul(loop.index, first.type(STRIP))]))
            for factor, total in zip(factors, sums, strict=True):
                value = self.spread(build.gep(factor, [build.mul(loop.index, first.type(stride))]))
                product = build.fmul(value, feature, flags=["contract"])
                build.store(build.fadd(build.load(total), product, flags=["contract"]), total)
        return [build.load(total) for total in sums]


def _vectorised(result: Any, write: Callable[..., Any]) -> Any:
    """A function for compiled code to call, whose body is written by `write(vectors, *arguments)`."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        arguments = [builder.extract_value(values[0], index) for index in range(len(signature.args[0]))]
        vectors = Vectors(context, builder, signature.args[0], arguments)
        return write(vectors, *vectors.arguments)

    def typed(_context: Any, *arguments: Any) -> Any:
        return result(types.StarArgTuple.from_types(arguments)), generate  # type: ignore[no-untyped-call]

    return intrinsic(typed)


def _write_project(vectors: Vectors, strips: Any, first: Any, line: Any, out: Any, place: Any) -> Any:
    (along,) = vectors.dots(strips, first, [line.data], 1, [vectors.kind(None)])
    vectors.builder.store(along, vectors.builder.bitcast(vectors.at(out, place), vectors.kind.as_pointer()), align=4)
    return place


def _write_candidates(
    vectors: Vectors,
    chosen: Any,
    place: Any,
    strips: Any,
    halves: Any,
    limits: Any,
    first: Any,
    other_strips: Any,
    other_halves: Any,
    other_limits: Any,
    mutual: Any,
) -> Any:
    """One bit for each pair, of GROUP chosen rows and a strip, that may beat the row's limit or, if mutual, either."""
    build, word = vectors.builder, ir.IntType(GROUP * STRIP)
    rows = [build.load(vectors.at(chosen, build.add(place, place.type(member)))) for member in range(GROUP)]
    theirs = build.fneg(vectors.load(vectors.at(other_halves, first)))
    starts = [build.fsub(theirs, vectors.spread(vectors.at(halves, row))) for row in rows]
    closeness = vectors.dots(other_strips, first, [vectors.point(strips, row) for row in rows], STRIP, starts)
    their_limit = build.select(mutual, vectors.load(vectors.at(other_limits, first)), vectors.kind(None))
    found = word(0)
    for member, row in enumerate(rows):
        limit = vectors.spread(vectors.at(limits, row))
        limit = build.select(build.fcmp_ordered(">", limit, their_limit), limit, their_limit)
        # Unordered, so that a sum that overflowed rules nothing out.
        near = build.fcmp_unordered(">=", build.fadd(closeness[member], limit), vectors.kind(None))
        bits = build.zext(build.bitcast(near, ir.IntType(STRIP)), word)
        found = build.or_(found, build.shl(bits, word(member * STRIP)))
    return found


project = _vectorised(types.intp, _write_project)
candidates = _vectorised(types.int64, _write_candidates)
lowest_bit = _vectorised(types.int64, lambda vectors, word: vectors.builder.cttz(word, ir.IntType(1)(1)))

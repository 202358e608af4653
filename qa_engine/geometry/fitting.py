"""Weighted least-squares superposition, eight fits at a time.

Points come in blocks of eight: x, y, z and a mask, one row of lanes each. A fit needs only the
sixteen *moments* of its point pairs (a, b): the sums of w, w·a, w·b and w·a·bᵀ. A *transform* is
a row of sixteen floats that starts with the 3 x 4 matrix [R | t] taking a onto b.
"""

from typing import Any, TypeAlias

import numpy as np

from ..arrays import Array
from ..jit import helper, inlined
from .lanes import WIDTH, Lanes, gather, if_less, load, scatter, splat, sqrt, store, total, totals

BLOCK = 4 * WIDTH  # floats in a block of points
QUEUED = 7 * WIDTH  # floats in a queued block of weighted pairs
ROW = 16  # floats in a row of moments or in a transform
_LANE = np.arange(WIDTH, dtype=np.float32)
_SETTLED = 0.2  # a trace that leaves the other eigenvectors a share under 1e-5

Point: TypeAlias = tuple[Lanes, Lanes, Lanes]
Moments: TypeAlias = Any  # a tuple of sixteen Lanes
Transform: TypeAlias = Any  # a tuple of twelve Lanes


@inlined
def load_point(points: Array, block: int) -> Point:
    at = block * BLOCK
    return load(points, at), load(points, at + WIDTH), load(points, at + 2 * WIDTH)


@inlined
def load_mask(points: Array, block: int) -> Lanes:
    return load(points, block * BLOCK + 3 * WIDTH)


@inlined
def load_transform(transforms: Array, row: int) -> Transform:
    t = transforms[row]
    return (
        splat(t[0]), splat(t[1]), splat(t[2]), splat(t[3]),
        splat(t[4]), splat(t[5]), splat(t[6]), splat(t[7]),
        splat(t[8]), splat(t[9]), splat(t[10]), splat(t[11]),
    )  # fmt: skip


@inlined
def moved(t: Transform, point: Point) -> Point:
    x, y, z = point
    return (
        t[3] + t[0] * x + t[1] * y + t[2] * z,
        t[7] + t[4] * x + t[5] * y + t[6] * z,
        t[11] + t[8] * x + t[9] * y + t[10] * z,
    )


@inlined
def squared_distance(a: Point, b: Point) -> Lanes:
    x, y, z = a[0] - b[0], a[1] - b[1], a[2] - b[2]
    return x * x + y * y + z * z


@inlined
def no_moments() -> Moments:
    o = splat(0.0)
    return o, o, o, o, o, o, o, o, o, o, o, o, o, o, o, o


@inlined
def add_moments(m: Moments, weight: Lanes, a: Point, b: Point) -> Moments:
    x, y, z = weight * a[0], weight * a[1], weight * a[2]
    return (
        m[0] + weight, m[1] + x, m[2] + y, m[3] + z,
        m[4] + weight * b[0], m[5] + weight * b[1], m[6] + weight * b[2],
        m[7] + x * b[0], m[8] + x * b[1], m[9] + x * b[2],
        m[10] + y * b[0], m[11] + y * b[1], m[12] + y * b[2],
        m[13] + z * b[0], m[14] + z * b[1], m[15] + z * b[2],
    )  # fmt: skip


@inlined
def queue_pair(queue: Array, index: int, weight: Lanes, a: Point, b: Point) -> None:
    at = index * QUEUED
    store(queue, at, weight)
    store(queue, at + WIDTH, a[0])
    store(queue, at + 2 * WIDTH, a[1])
    store(queue, at + 3 * WIDTH, a[2])
    store(queue, at + 4 * WIDTH, b[0])
    store(queue, at + 5 * WIDTH, b[1])
    store(queue, at + 6 * WIDTH, b[2])


@inlined
def sum_queue(queue: Array, count: int, moments: Array, row: int) -> None:
    """Store the moments of the queued pairs.

    Sixteen sums do not fit in the registers, so each of two loops keeps half of them; the
    compiler drops the half that goes unused. That is twice as fast as summing while weighting.
    """
    store(moments, row * ROW, totals(_queued_moments(queue, count)[:8]))
    store(moments, row * ROW + WIDTH, totals(_queued_moments(queue, count)[8:]))


@inlined
def _queued_moments(queue: Array, count: int) -> Moments:
    sums = no_moments()
    for index in range(count):
        at = index * QUEUED
        a = load(queue, at + WIDTH), load(queue, at + 2 * WIDTH), load(queue, at + 3 * WIDTH)
        b = load(queue, at + 4 * WIDTH), load(queue, at + 5 * WIDTH), load(queue, at + 6 * WIDTH)
        sums = add_moments(sums, load(queue, at), a, b)
    return sums


@inlined
def combine_rows(out: Array, row: int, source: Array, other: int, keep: float, add: float) -> None:
    """out[row] = keep * out[row] + add * source[other]"""
    for half in (0, WIDTH):
        at = row * ROW + half
        store(out, at, keep * load(out, at) + add * load(source, other * ROW + half))


@helper
def solve(moments: Array, transforms: Array, start: int, stop: int) -> None:
    """The best transform for each row of moments. Both arrays need seven rows to spare.

    The rotation is the leading eigenvector of Horn's quaternion matrix (Horn 1987). Repeated
    squaring finds it without branches, and gives a proper rotation even for degenerate input.
    """
    for row in range(start, stop, WIDTH):
        at = row * ROW
        inverse = 1.0 / (gather(moments, at, ROW) + 1e-12)
        sx, sy, sz = _gather_point(moments, at + 1)
        bx, by, bz = _gather_point(moments, at + 4)
        ax, ay, az = sx * inverse, sy * inverse, sz * inverse
        xx, xy, xz = _covariance(moments, at + 7, ax, (bx, by, bz))
        yx, yy, yz = _covariance(moments, at + 10, ay, (bx, by, bz))
        zx, zy, zz = _covariance(moments, at + 13, az, (bx, by, bz))
        # No eigenvalue is below -√3 times the norm, so this shift makes the largest one lead.
        norm = xx * xx + xy * xy + xz * xz + yx * yx + yy * yy + yz * yz
        shift = sqrt(3.0 * (norm + zx * zx + zy * zy + zz * zz)) + 1e-12
        a, b = shift + xx + yy + zz, shift + xx - yy - zz
        c, d = shift - xx + yy - zz, shift - xx - yy + zz
        ab, ac, ad, bc, bd, cd = yz - zy, zx - xz, xy - yx, xy + yx, zx + xz, yz + zy
        # Rows past `stop` are left over from other work, which must not change this result.
        in_use = if_less(load(_LANE, 0), float(stop - row), 1.0, 0.0)
        has_points = if_less(inverse, 1e6, in_use, 0.0)
        for _ in range(6):
            s = 1.0 / (a + b + c + d)
            a, b, c, d = a * s, b * s, c * s, d * s
            ab, ac, ad, bc, bd, cd = ab * s, ac * s, ad * s, bc * s, bd * s, cd * s
            for _ in range(3):
                a, b, c, d, ab, ac, ad, bc, bd, cd = (
                    a * a + ab * ab + ac * ac + ad * ad,
                    b * b + ab * ab + bc * bc + bd * bd,
                    c * c + ac * ac + bc * bc + cd * cd,
                    d * d + ad * ad + bd * bd + cd * cd,
                    (a + b) * ab + ac * bc + ad * bd,
                    (a + c) * ac + ab * bc + ad * cd,
                    (a + d) * ad + ab * bd + ac * cd,
                    (b + c) * bc + ab * ac + bd * cd,
                    (b + d) * bd + ab * ad + bc * cd,
                    (c + d) * cd + ac * ad + bc * bd,
                )
            if total(if_less(a + b + c + d, _SETTLED, has_points, 0.0)) == 0:
                break
        # Every column is now a multiple of the eigenvector; the longest is the most exact.
        first = _longer((a, a, ab, ac, ad), (b, ab, b, bc, bd))
        _, w, x, y, z = _longer(first, _longer((c, ac, bc, c, cd), (d, ad, bd, cd, d)))
        s = 2.0 / (w * w + x * x + y * y + z * z)
        rows = (
            (1.0 - s * (y * y + z * z), s * (x * y - w * z), s * (x * z + w * y), bx),
            (s * (x * y + w * z), 1.0 - s * (x * x + z * z), s * (y * z - w * x), by),
            (s * (x * z - w * y), s * (y * z + w * x), 1.0 - s * (x * x + y * y), bz),
        )
        for rx, ry, rz, target in rows:
            scatter(transforms, at, ROW, rx)
            scatter(transforms, at + 1, ROW, ry)
            scatter(transforms, at + 2, ROW, rz)
            scatter(transforms, at + 3, ROW, target * inverse - rx * ax - ry * ay - rz * az)
            at += 4


@inlined
def _gather_point(rows: Array, at: int) -> Point:
    return gather(rows, at, ROW), gather(rows, at + 1, ROW), gather(rows, at + 2, ROW)


@inlined
def _covariance(moments: Array, at: int, mean: Lanes, sums: Point) -> Point:
    x, y, z = _gather_point(moments, at)
    return x - mean * sums[0], y - mean * sums[1], z - mean * sums[2]


@inlined
def _longer(p: Any, q: Any) -> Any:
    """Of two (length, w, x, y, z), the one with the larger length."""
    return (
        if_less(p[0], q[0], q[0], p[0]),
        if_less(p[0], q[0], q[1], p[1]),
        if_less(p[0], q[0], q[2], p[2]),
        if_less(p[0], q[0], q[3], p[3]),
        if_less(p[0], q[0], q[4], p[4]),
    )

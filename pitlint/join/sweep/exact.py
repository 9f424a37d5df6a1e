"""Sums of integers and decimals, exact to 128 bits."""

import numpy as np
import pyarrow as pa

from pitlint.errors import PitlintError
from pitlint.join.sweep.arrays import Array, Ints, Mask, arrow, numbers
from pitlint.join.sweep.selections import Selection

_LIMB = 2**32


def limbs_of(array: pa.Array) -> list[Ints]:
    """Digits in base 2^32, the least first, whose sums cannot overflow. Small values stay whole."""
    if pa.types.is_decimal(array.type):
        words = np.frombuffer(array.buffers()[1] or b"", np.int64, 2 * (array.offset + len(array)))
        low, high = words[2 * array.offset :: 2], words[2 * array.offset + 1 :: 2]
    else:
        low = numbers(array).astype(np.int64)
        high = low >> 63 if pa.types.is_signed_integer(array.type) else np.zeros_like(low)
    largest = max(-int(low.min(initial=0)), int(low.max(initial=0)))
    if largest * len(low) < 2**63 and (high == low >> 63).all():
        return [np.ascontiguousarray(low)]
    return [low % _LIMB, (low >> 32) % _LIMB, high % _LIMB, high >> 32]


class WideSum:
    """Each sample's sum as two 64-bit words."""

    def __init__(self, limbs: list[Ints], selection: Selection, kind: pa.DataType) -> None:
        self._scale = kind.scale if pa.types.is_decimal(kind) else 0
        sums = [selection.fold(np.add, limb) for limb in limbs]
        if len(sums) == 1:
            self._low, self._high = sums[0], sums[0] >> 63
            return
        for place in range(3):
            sums[place + 1] += sums[place] >> 32
            sums[place] %= _LIMB
        if (abs(sums[3]) >= _LIMB // 2).any():
            raise PitlintError("A sum does not fit in 38 digits. Cast the column to DOUBLE.")
        self._low, self._high = sums[1] << 32 | sums[0], sums[3] << 32 | sums[2]

    def decimals(self, valid: Mask) -> pa.Array:
        return arrow(np.column_stack([self._low, self._high]), valid, pa.decimal128(38, self._scale))

    def floats(self) -> Array:
        # The low word is signed here, so that small negative sums lose nothing.
        floats: Array = ((self._high + (self._low < 0)) * 2.0**64 + self._low) / 10.0**self._scale
        return floats

"""Which segments a pivot may attend to (Sections 3.2.2 and 3.2.4 of the TSPNet paper).

Segment k of each scale starts at frame k × stride. Masks are `(pivots, scales × positions)`:
the scales lie end to end, narrowest first, so the first block is the pivots themselves.
"""

from collections.abc import Sequence

import torch
from torch import Tensor


def surrounding(n_positions: int, widths: Sequence[int], stride: int) -> Tensor:
    """Each pivot, and the wider segments that contain all its frames."""
    starts = torch.arange(n_positions) * stride
    lead = starts[:, None] - starts
    return torch.cat([(lead >= 0) & (lead + widths[0] <= width) for width in widths], dim=1)


def extended(n_positions: int, widths: Sequence[int], stride: int) -> Tensor:
    """The surrounding neighbourhood and every other pivot."""
    allowed = surrounding(n_positions, widths, stride)
    allowed[:, :n_positions] = True
    return allowed


def unrestricted(n_positions: int, widths: Sequence[int], stride: int) -> Tensor:
    return torch.ones(n_positions, len(widths) * n_positions, dtype=torch.bool)

"""Swin Transformer layers for maps of any size. Tokens are (batch, rows, cols, width)."""

import torch
from torch import Tensor, nn

WINDOW = 8
_HEAD_WIDTH = 32


class WindowAttention(nn.Module):
    """Self-attention within windows, whose grid may be shifted by half a window."""

    def __init__(self, width: int, shifted: bool) -> None:
        super().__init__()
        self.heads, self.shifted = width // _HEAD_WIDTH, shifted
        self.qkv, self.project = nn.Linear(width, 3 * width), nn.Linear(width, width)
        self.offset_bias = nn.Parameter(torch.zeros(self.heads, 2 * WINDOW - 1, 2 * WINDOW - 1))

    def forward(self, tokens: Tensor) -> Tensor:
        batch, rows, cols, _ = tokens.shape
        (row_at, row_zone), (col_at, col_zone) = (
            _windows_along(side, self.shifted, tokens.device) for side in (rows, cols)
        )
        # Each of these is (windows, tokens of a window).
        row, col = _crossed(row_at, col_at)
        row_zone, col_zone = _crossed(row_zone, col_zone)
        place = row.clamp(max=rows - 1) * cols + col.clamp(max=cols - 1)

        down, across = _crossed(*(_positions(at) for at in (row_at, col_at)))
        bias = self.offset_bias[:, _apart(down[0]) + WINDOW - 1, _apart(across[0]) + WINDOW - 1]
        strangers = (_apart(row_zone) != 0) | (_apart(col_zone) != 0)
        bias = bias.masked_fill(strangers[:, None], -torch.inf)

        windows = self.qkv(tokens).flatten(1, 2).index_select(1, place.flatten())
        windows = windows.view(batch, *place.shape, 3, self.heads, _HEAD_WIDTH)
        query, key, value = windows.permute(3, 0, 1, 4, 2, 5)
        mixed = nn.functional.scaled_dot_product_attention(query, key, value, bias)
        # Sorting by place undoes the windows, and leaves the padding last.
        order = torch.where((row < rows) & (col < cols), place, rows * cols).flatten().argsort()
        mixed = mixed.transpose(2, 3).flatten(1, 2).index_select(1, order[: rows * cols])
        projected: Tensor = self.project(mixed.reshape(tokens.shape))
        return projected


def _windows_along(side: int, shifted: bool, device: torch.device) -> tuple[Tensor, Tensor]:
    """Cut one axis into (windows, window) coordinates and their zones.

    A shift wraps the first half window round to the end. Only tokens of one zone see each other,
    which keeps the two edges, and the padding, apart.
    """
    window = min(side, WINDOW)
    shift = WINDOW // 2 if shifted and side > WINDOW else 0
    at = torch.arange(side + -side % window, device=device).roll(-shift).view(-1, window)
    return at, torch.where(at < side, (at + shift) // window, -1)


def _crossed(of_rows: Tensor, of_cols: Tensor) -> tuple[Tensor, Tensor]:
    """Spread two axes' (windows, window) values over the (windows, tokens) of the plane."""
    shape = (len(of_rows), len(of_cols), of_rows.shape[1], of_cols.shape[1])
    down, across = of_rows[:, None, :, None].expand(shape), of_cols[None, :, None, :].expand(shape)
    return down.flatten(2).flatten(0, 1), across.flatten(2).flatten(0, 1)


def _positions(at: Tensor) -> Tensor:
    return torch.arange(at.shape[1], device=at.device)[None]


def _apart(values: Tensor) -> Tensor:
    return values[..., :, None] - values[..., None, :]


class SwinBlock(nn.Module):
    def __init__(self, width: int, shifted: bool) -> None:
        super().__init__()
        self.attend = nn.Sequential(nn.LayerNorm(width), WindowAttention(width, shifted))
        self.mix = nn.Sequential(
            nn.LayerNorm(width), nn.Linear(width, 4 * width), nn.GELU(), nn.Linear(4 * width, width)
        )

    def forward(self, tokens: Tensor) -> Tensor:
        tokens = tokens + self.attend(tokens)
        mixed: Tensor = tokens + self.mix(tokens)
        return mixed


class ChannelsFirst(nn.Sequential):
    """Applies convolutional layers to tokens."""

    def forward(self, input: Tensor) -> Tensor:
        maps = input.permute(0, 3, 1, 2)
        for layer in self:
            maps = layer(maps)
        return maps.permute(0, 2, 3, 1)


def swin_pair(width: int) -> nn.Module:
    return nn.Sequential(SwinBlock(width, shifted=False), SwinBlock(width, shifted=True))


def patch_merging(width: int) -> nn.Module:
    """Halves rows and columns, and doubles the width."""
    return nn.Sequential(
        ChannelsFirst(nn.PixelUnshuffle(2)),
        nn.LayerNorm(4 * width),
        nn.Linear(4 * width, 2 * width, bias=False),
    )


def patch_expanding(inputs: int, outputs: int, factor: int) -> nn.Module:
    """Multiplies rows and columns by `factor`."""
    return nn.Sequential(
        nn.Linear(inputs, outputs * factor**2, bias=False),
        ChannelsFirst(nn.PixelShuffle(factor)),
        nn.LayerNorm(outputs),
    )

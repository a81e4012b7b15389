"""The residual parts that the three networks share. Layers are named as in ImageNet files."""

from collections.abc import Callable, Sequence

from torch import Tensor, nn

WIDTHS = (64, 128, 256, 512)
Attention = Callable[[int], nn.Module]
"""Makes, for a number of channels, a module that keeps its input's shape."""


class SqueezeExcitation(nn.Module):
    """Scales each channel by a gate that depends on all channels' means. Gates start at 1/2."""

    def __init__(self, channels: int, reduction: int = 16) -> None:
        super().__init__()
        self.squeeze = nn.Linear(channels, channels // reduction)
        self.excite = nn.Linear(channels // reduction, channels)
        nn.init.zeros_(self.excite.weight)
        nn.init.zeros_(self.excite.bias)

    def forward(self, features: Tensor) -> Tensor:
        gates: Tensor = self.excite(self.squeeze(features.mean(dim=(2, 3))).relu()).sigmoid()
        return features * gates[..., None, None]


class ResidualBlock(nn.Module):
    """Two 3 x 3 convolutions, then attention, added to the input."""

    def __init__(
        self, inputs: int, outputs: int, stride: int = 1, attention: Attention = nn.Identity
    ) -> None:
        super().__init__()
        self.conv1 = nn.Conv2d(inputs, outputs, 3, stride, padding=1, bias=False)
        self.bn1 = nn.BatchNorm2d(outputs)
        self.conv2 = nn.Conv2d(outputs, outputs, 3, padding=1, bias=False)
        self.bn2 = nn.BatchNorm2d(outputs)
        self.attention = attention(outputs)
        self.downsample = nn.Sequential()
        if stride != 1 or inputs != outputs:
            self.downsample.append(nn.Conv2d(inputs, outputs, 1, stride, bias=False))
            self.downsample.append(nn.BatchNorm2d(outputs))

    def forward(self, features: Tensor) -> Tensor:
        residual = self.bn2(self.conv2(self.bn1(self.conv1(features)).relu_()))
        total: Tensor = self.attention(residual) + self.downsample(features)
        return total.relu_()


class ResNet(nn.Module):
    """A classifier of four residual layers. It takes tiles of any size."""

    def __init__(
        self, conv1: nn.Conv2d, depths: Sequence[int], attention: Attention, classes: int
    ) -> None:
        super().__init__()
        self.conv1, self.bn1 = conv1, nn.BatchNorm2d(WIDTHS[0])
        self.layer1, self.layer2, self.layer3, self.layer4 = (
            nn.Sequential(
                ResidualBlock(inputs, width, width // inputs, attention),
                *(ResidualBlock(width, width, 1, attention) for _ in range(depth - 1)),
            )
            for inputs, width, depth in zip((WIDTHS[0], *WIDTHS[:-1]), WIDTHS, depths, strict=True)
        )
        self.fc = nn.Linear(WIDTHS[-1], classes)

    def features(self, images: Tensor) -> Tensor:
        """The last convolutional maps, which Grad-CAM weighs."""
        maps = nn.functional.max_pool2d(self.bn1(self.conv1(images)).relu_(), 3, 2, padding=1)
        for layer in (self.layer1, self.layer2, self.layer3, self.layer4):
            maps = layer(maps)
        return maps

    def classify(self, features: Tensor) -> Tensor:
        logits: Tensor = self.fc(features.mean(dim=(2, 3)))
        return logits

    def forward(self, images: Tensor) -> Tensor:
        return self.classify(self.features(images))

"""A network that is small, yet has the structures that quantization trips over.

Attribute names become the scopes in the exported graph's names.
"""

from torch import Tensor, nn, relu, zeros

CLASSES = 10
STEM_WIDTH = 32
WIDTH = 64
TOKENS = 7 * 7
HEADS = 2


class ConvNorm(nn.Module):  # type: ignore[misc]
    """A convolution and its batch normalization, which the exporter folds into one Conv."""

    def __init__(
        self, inputs: int, outputs: int, kernel: int, stride: int = 1, groups: int = 1
    ) -> None:
        super().__init__()
        self.weight = nn.Conv2d(inputs, outputs, kernel, groups=groups).weight
        self.norm = nn.BatchNorm2d(outputs)
        self.geometry = {"stride": stride, "padding": kernel // 2, "groups": groups}

    def forward(self, x: Tensor) -> Tensor:
        return self.norm(nn.functional.conv2d(x, self.weight, **self.geometry))


class Downsample(nn.Module):  # type: ignore[misc]
    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__()
        self.conv = ConvNorm(inputs, outputs, 3, stride=2)

    def forward(self, x: Tensor) -> Tensor:
        return relu(self.conv(x))


class Residual(nn.Module):  # type: ignore[misc]
    def __init__(self, width: int) -> None:
        super().__init__()
        self.conv1 = ConvNorm(width, width, 3)
        self.conv2 = ConvNorm(width, width, 3)

    def forward(self, x: Tensor) -> Tensor:
        return relu(x + self.conv2(relu(self.conv1(x))))


class Separable(nn.Module):  # type: ignore[misc]
    def __init__(self, width: int) -> None:
        super().__init__()
        self.depthwise = ConvNorm(width, width, 3, groups=width)
        self.pointwise = ConvNorm(width, width, 1)

    def forward(self, x: Tensor) -> Tensor:
        return x + self.pointwise(relu(self.depthwise(x)))


class Tokens(nn.Module):  # type: ignore[misc]
    """Turns each pixel of a feature map into a token that knows its position."""

    def __init__(self) -> None:
        super().__init__()
        self.position = nn.Parameter(nn.init.normal_(zeros(1, TOKENS, WIDTH), std=0.2))

    def forward(self, x: Tensor) -> Tensor:
        return x.reshape(-1, WIDTH, TOKENS).transpose(1, 2) + self.position


class Attention(nn.Module):  # type: ignore[misc]
    def __init__(self) -> None:
        super().__init__()
        self.norm = nn.LayerNorm(WIDTH)
        self.query = nn.Linear(WIDTH, WIDTH)
        self.key = nn.Linear(WIDTH, WIDTH)
        self.value = nn.Linear(WIDTH, WIDTH)
        self.output = nn.Linear(WIDTH, WIDTH)

    def forward(self, x: Tensor) -> Tensor:
        head_width = WIDTH // HEADS
        by_head = (-1, TOKENS, HEADS, head_width)
        normed = self.norm(x)
        query = self.query(normed).reshape(by_head).permute(0, 2, 1, 3)
        key = self.key(normed).reshape(by_head).permute(0, 2, 3, 1)
        value = self.value(normed).reshape(by_head).permute(0, 2, 1, 3)
        weights = (query @ key * head_width**-0.5).softmax(-1)
        mixed = (weights @ value).permute(0, 2, 1, 3).reshape(-1, TOKENS, WIDTH)
        return x + self.output(mixed)


class FeedForward(nn.Module):  # type: ignore[misc]
    def __init__(self) -> None:
        super().__init__()
        self.norm = nn.LayerNorm(WIDTH)
        self.expand = nn.Linear(WIDTH, 2 * WIDTH)
        self.project = nn.Linear(2 * WIDTH, WIDTH)

    def forward(self, x: Tensor) -> Tensor:
        return x + self.project(relu(self.expand(self.norm(x))))


class Head(nn.Module):  # type: ignore[misc]
    def __init__(self) -> None:
        super().__init__()
        self.classifier = nn.Linear(WIDTH, CLASSES)

    def forward(self, x: Tensor) -> Tensor:
        return self.classifier(x.mean(1))


def make_network() -> nn.Module:
    stages = {
        "stem": Downsample(1, STEM_WIDTH),
        "residual": Residual(STEM_WIDTH),
        "reduce": Downsample(STEM_WIDTH, WIDTH),
        "separable": Separable(WIDTH),
        "tokens": Tokens(),
        "attention": Attention(),
        "mlp": FeedForward(),
        "head": Head(),
    }
    network = nn.Sequential()
    for name, stage in stages.items():
        network.add_module(name, stage)
    return network

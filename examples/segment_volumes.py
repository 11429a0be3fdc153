"""Train a small 3-D U-Net on Hekla to tell balls from boxes in noisy volumes, and draw the result.

The volumes are made on the fly, so nothing is downloaded. It needs matplotlib and tqdm.
"""

import argparse
from pathlib import Path

import torch
from matplotlib.colors import ListedColormap
from matplotlib.figure import Figure
from torch import Tensor, nn
from torch.nn import functional
from tqdm import trange

import torch_hekla

CLASSES = ("background", "ball", "box")
COLOURS = ListedColormap(["#202020", "#f58231", "#4363d8"])


def make_volumes(count: int, size: int) -> tuple[Tensor, Tensor]:
    """Volumes with a bright ball and a dark box, under noise as strong as they are."""
    steps = torch.linspace(0, 1, size)
    points = torch.stack(torch.meshgrid(steps, steps, steps, indexing="ij"), -1)
    labels = torch.zeros(count, size, size, size, dtype=torch.int64)
    for label, norm in ((2, torch.inf), (1, 2)):
        centres = 0.2 + 0.6 * torch.rand(count, 1, 1, 1, 3)
        radii = 0.18 + 0.1 * torch.rand(count, 1, 1, 1)
        labels[(points - centres).norm(norm, dim=-1) < radii] = label
    brightness = torch.tensor([0.0, 1.0, -1.0])[labels]
    return (brightness + torch.randn(labels.shape)).unsqueeze(1), labels


def block(inputs: int, outputs: int) -> nn.Sequential:
    return nn.Sequential(
        nn.Conv3d(inputs, outputs, 3, padding=1, bias=False),
        nn.BatchNorm3d(outputs),
        nn.LeakyReLU(),
        nn.Conv3d(outputs, outputs, 3, padding=1, groups=outputs),
        nn.LeakyReLU(),
    )


class UNet(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.encode = block(1, width)
        self.coarse = nn.Sequential(
            nn.AvgPool3d(2), block(width, 2 * width), nn.ConvTranspose3d(2 * width, width, 2, 2)
        )
        self.decode = nn.Sequential(block(2 * width, width), nn.Conv3d(width, len(CLASSES), 1))

    def forward(self, volumes: Tensor) -> Tensor:
        fine = self.encode(volumes)
        return self.decode(torch.cat([fine, self.coarse(fine)], 1))


def train(model: UNet, steps: int, size: int) -> None:
    optimizer = torch.optim.AdamW(model.parameters(), 4e-2)
    schedule = torch.optim.lr_scheduler.CosineAnnealingLR(optimizer, steps)
    progress = trange(steps, desc=torch_hekla.device.get_device_name())
    for _ in progress:
        volumes, labels = make_volumes(2, size)
        loss = functional.cross_entropy(model(volumes.to("hekla")), labels.to("hekla"))
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
        schedule.step()
        progress.set_postfix(loss=f"{loss.item():.3f}")


def draw(volumes: Tensor, labels: Tensor, predictions: Tensor, path: Path) -> None:
    """Shows each volume's slice that holds the most of both objects."""
    figure = Figure(figsize=(2.2 * len(volumes), 6.6), layout="constrained")
    columns = figure.subplots(3, len(volumes), subplot_kw={"xticks": [], "yticks": []}).T
    for axes, volume, truth, prediction in zip(columns, volumes, labels, predictions):
        depth = ((truth == 1).sum((1, 2)) * (truth == 2).sum((1, 2)).add(1)).argmax()
        axes[0].imshow(volume[0, depth], cmap="gray")
        axes[1].imshow(truth[depth], cmap=COLOURS, vmin=0, vmax=2)
        axes[2].imshow(prediction[depth], cmap=COLOURS, vmin=0, vmax=2)
    for axes, title in zip(columns[0], ("one slice of the input", "truth", "prediction")):
        axes.set_ylabel(title)
    figure.savefig(path, dpi=72)


def main() -> None:
    is_software = torch_hekla.device.get_device_properties().kind == "software"
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--size", type=int, default=24 if is_software else 64, help="an even side")
    parser.add_argument("--steps", type=int, default=100 if is_software else 400)
    parser.add_argument("--output", type=Path, default=Path("segmentation.png"))
    arguments = parser.parse_args()
    if arguments.size < 4 or arguments.size % 2:
        parser.error("--size must be even, and at least 4")

    torch.manual_seed(0)
    model = UNet(8 if is_software else 16).to("hekla")
    train(model, arguments.steps, arguments.size)

    volumes, labels = make_volumes(4, arguments.size)
    with torch.inference_mode():
        predictions = model.eval()(volumes.to("hekla")).argmax(1).cpu()
    for label in (1, 2):
        found, true = predictions == label, labels == label
        dice = 2 * (found & true).sum() / (found.sum() + true.sum())
        print(f"Dice score for {CLASSES[label]}: {dice:.3f}")
    draw(volumes, labels, predictions, arguments.output)
    print(f"Saved {arguments.output.resolve()}")


if __name__ == "__main__":
    main()

"""Whole models train on Hekla, and their first steps match the CPU's."""

import contextlib
import copy

import pytest
import torch
from torch import nn
from torch.nn import functional

from support.comparison import DEVICE, sample

MEBIBYTE = 2**20


def first_steps(model, loss_of, device, steps=2):
    """The loss and the gradients of each of a few steps of SGD, on a copy of `model`."""
    model = copy.deepcopy(model).to(device)
    optimizer = torch.optim.SGD(model.parameters(), 1e-4, momentum=0.9)
    history = []
    for _ in range(steps):
        optimizer.zero_grad()
        loss = loss_of(model, device)
        loss.backward()
        gradients = [each.grad.flatten().cpu() for each in model.parameters() if each.requires_grad]
        history.append((loss.item(), torch.cat(gradients)))
        optimizer.step()
    return history


def assert_close_in_norm(actual, expected, tolerance):
    """A rounding can flip a maximum or a ReLU deep inside, so single elements may differ more."""
    assert (actual - expected).norm() <= tolerance * expected.norm()


def assert_trains_like_cpu(model, loss_of, tolerance, steps=2):
    ours, theirs = (first_steps(model, loss_of, device, steps) for device in (DEVICE, "cpu"))
    for (loss, gradients), (cpu_loss, cpu_gradients) in zip(ours, theirs):
        assert loss == pytest.approx(cpu_loss, rel=tolerance)
        assert_close_in_norm(gradients, cpu_gradients, tolerance)


@pytest.fixture(autouse=True)
def true_float32():
    with torch.backends.cudnn.flags(enabled=True, allow_tf32=False):
        yield


@pytest.fixture
def yolo(tmp_path_factory, monkeypatch):
    """A slim YOLOv8. ultralytics stays offline, and its patch of torch.save is undone."""
    monkeypatch.setenv("YOLO_OFFLINE", "true")
    monkeypatch.setenv("YOLO_CONFIG_DIR", str(tmp_path_factory.mktemp("yolo")))
    monkeypatch.setattr(torch, "save", torch.save)
    from ultralytics.cfg import get_cfg
    from ultralytics.nn.tasks import DetectionModel, yaml_model_load

    layout = yaml_model_load("yolov8n.yaml")
    layout["scales"]["n"] = [0.1, 0.125, 128]  # depth, width and most channels
    model = DetectionModel(layout, nc=3, verbose=False).train()
    model.args = get_cfg()
    return model


def test_ultralytics_yolo_trains_like_the_cpu(yolo):
    batch = {
        "img": torch.rand(2, 3, 96, 96),
        "batch_idx": torch.tensor([0.0, 0, 1]),
        "cls": torch.tensor([[0.0], [2], [1]]),
        "bboxes": torch.tensor([[0.3, 0.4, 0.4, 0.5], [0.7, 0.6, 0.3, 0.6], [0.5, 0.5, 0.7, 0.8]]),
    }

    def loss_of(model, device):
        return model({key: value.to(device) for key, value in batch.items()})[0].sum()

    assert_trains_like_cpu(yolo, loss_of, 5e-3)


@pytest.mark.slow
def test_mask_rcnn_trains_like_the_cpu(monkeypatch):
    from torchvision.models.detection import MaskRCNN, backbone_utils

    backbone = backbone_utils.resnet_fpn_backbone(
        backbone_name="resnet18", weights=None, norm_layer=nn.BatchNorm2d, trainable_layers=5
    )
    few_regions = {"rpn_post_nms_top_n_train": 32, "box_batch_size_per_image": 8}
    model = MaskRCNN(backbone, 3, min_size=96, max_size=96, **few_regions)
    picture, boxes = torch.rand(3, 80, 80), torch.tensor([[6.0, 8, 40, 50], [30, 36, 75, 70]])
    target = {"boxes": boxes, "labels": torch.tensor([1, 2]), "masks": torch.rand(2, 80, 80) < 0.5}

    # Both sides must draw the same anchors and regions.
    def shuffled(count, device, randperm=torch.randperm):
        return randperm(count, generator=torch.Generator().manual_seed(0)).to(device)

    monkeypatch.setattr(torch, "randperm", shuffled)

    def loss_of(model, device):
        targets = [{name: value.to(device) for name, value in target.items()}]
        return sum(model([picture.to(device)], targets).values())

    assert_trains_like_cpu(model, loss_of, 5e-3, steps=1)


class UNet3d(nn.Module):
    def __init__(self):
        super().__init__()
        self.encode = nn.Sequential(
            nn.Conv3d(1, 8, 3, padding=1), nn.InstanceNorm3d(8, affine=True), nn.PReLU()
        )
        self.coarse = nn.Sequential(
            nn.MaxPool3d(2),
            nn.Conv3d(8, 8, 3, padding=1, groups=8),
            nn.GroupNorm(2, 8),
            nn.LeakyReLU(),
            nn.Conv3d(8, 16, 3, stride=2, padding=1),
            nn.BatchNorm3d(16),
            nn.ReLU(inplace=True),
            nn.Upsample(scale_factor=2, mode="trilinear"),
            nn.ConvTranspose3d(16, 8, 2, 2),
        )
        self.head = nn.Conv3d(16, 3, 1)

    def forward(self, volumes):
        fine = self.encode(volumes)
        return self.head(torch.cat([fine, self.coarse(fine)], 1))


def segmentation_loss(memory_format=torch.contiguous_format):
    volumes = sample(2, 1, 8, 12, 8)
    labels = torch.bucketize(volumes[:, 0], torch.tensor([-0.5, 0.5]))

    def loss_of(model, device):
        logits = model(volumes.to(device, memory_format=memory_format))
        return functional.cross_entropy(logits, labels.to(device))

    return loss_of


@pytest.mark.parametrize("memory_format", [torch.contiguous_format, torch.channels_last_3d])
def test_a_3d_unet_trains_like_the_cpu(memory_format):
    model = UNet3d().to(memory_format=memory_format)
    assert_trains_like_cpu(model, segmentation_loss(memory_format), 1e-3)


def test_a_3d_unet_learns_under_mixed_precision():
    model, loss_of = UNet3d().to(DEVICE), segmentation_loss()
    optimizer, scaler = torch.optim.AdamW(model.parameters(), 2e-2), torch.amp.GradScaler(DEVICE)
    losses = []
    for _ in range(12):
        optimizer.zero_grad()
        with torch.autocast(DEVICE):
            loss = loss_of(model, DEVICE)
        scaler.scale(loss).backward()
        scaler.step(optimizer)
        scaler.update()
        losses.append(loss.item())
    assert losses[-1] < 0.8 * losses[0]


def test_recurrent_ppo_trains_like_the_cpu():
    from sb3_contrib import RecurrentPPO
    from stable_baselines3.common.utils import set_random_seed

    def agent_on(device):
        sizes = {"lstm_hidden_size": 8, "net_arch": [8]}
        options = {"n_steps": 32, "batch_size": 16, "n_epochs": 1, "policy_kwargs": sizes}
        return RecurrentPPO("MlpLstmPolicy", "CartPole-v1", seed=0, device=device, **options)

    ours, theirs = agent_on(DEVICE).learn(32), agent_on("cpu").learn(32)
    assert {each.device.type for each in ours.policy.parameters()} == {DEVICE}

    # Each device samples its own actions, so the compared update is on one side's rollout.
    theirs.set_parameters(copy.deepcopy(ours.get_parameters()))
    theirs.rollout_buffer = copy.deepcopy(ours.rollout_buffer)
    theirs.rollout_buffer.device = theirs.device
    for agent in (ours, theirs):
        set_random_seed(1)
        agent.train()
    loss, cpu_loss = (agent.logger.name_to_value["train/loss"] for agent in (ours, theirs))
    assert loss == pytest.approx(cpu_loss, rel=1e-4)
    gradients = (
        torch.cat([each.grad.flatten().cpu() for each in agent.policy.parameters()])
        for agent in (ours, theirs)
    )
    assert_close_in_norm(*gradients, 1e-3)


def test_moving_a_module_keeps_its_parameters_for_ties_and_earlier_optimisers():
    model = nn.Sequential(nn.Linear(3, 3), nn.Linear(3, 3))
    weight = model[1].weight = model[0].weight
    optimizer = torch.optim.SGD(model.parameters(), 0.1)
    for device in (DEVICE, "cpu", DEVICE):
        model.to(device)
        assert model[0].weight is model[1].weight is weight
        before = weight.detach().clone()
        model(torch.ones(3, device=device)).sum().backward()
        optimizer.step()
        torch.testing.assert_close(weight, before - 0.1 * weight.grad)
    assert model.to("meta")[0].weight.is_meta


def test_a_smaller_batch_trains_after_backward_runs_out_of_memory(memory_headroom):
    model, inputs = nn.Sequential(nn.Linear(4, 1024), nn.ReLU()), sample(4096, 4)
    ours = copy.deepcopy(model).to(DEVICE)
    loss = (ours(inputs.to(DEVICE)) * 2).sum()
    # Backward needs two more 16 MiB tensors at once. Leave room for one, cached blocks included.
    memory_headroom(20 * MEBIBYTE)
    ballast = []
    with contextlib.suppress(torch.OutOfMemoryError):
        while True:
            ballast.append(torch.empty(4096, 1024, device=DEVICE))
    ballast.pop()
    with pytest.raises(torch.OutOfMemoryError):
        loss.backward()

    del loss
    ours.zero_grad()
    for each, device in ((ours, DEVICE), (model, "cpu")):
        (each(inputs[:64].to(device)) * 2).sum().backward()
    torch.testing.assert_close(ours[0].weight.grad.cpu(), model[0].weight.grad)


@pytest.mark.parametrize("steps", [40, pytest.param(1000, marks=pytest.mark.slow)])
def test_reserved_memory_is_flat_after_the_first_steps(steps):
    model, loss_of = UNet3d().to(DEVICE), segmentation_loss()
    optimizer = torch.optim.AdamW(model.parameters())
    figures = []
    for _ in range(steps):
        optimizer.zero_grad()
        loss_of(model, DEVICE).backward()
        optimizer.step()
        figures.append((torch.hekla.memory_reserved(), torch.hekla.kernel_count()))
    assert set(figures[9:]) == {figures[9]}

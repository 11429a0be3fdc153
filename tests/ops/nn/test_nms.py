"""The overlap of boxes, and non-maximum suppression."""

import subprocess
import sys

import pytest
import torch

from support.comparison import DEVICE, assert_matches_cpu, laid_out, run_python

ops = pytest.importorskip("torchvision.ops")


def scattered_boxes(count, side=300, dtype=torch.float32):
    corners = torch.rand(count, 2, dtype=dtype) * side
    boxes = torch.cat([corners, corners + 10 + torch.rand(count, 2, dtype=dtype) * 60], 1)
    return boxes, torch.rand(count, dtype=dtype)


@pytest.mark.parametrize("count", [0, 1, 33, 1024, 1025, 3000])
@pytest.mark.parametrize("threshold", [0.0, 0.45])
def test_nms_keeps_the_boxes_that_the_cpu_keeps(count, threshold):
    assert_matches_cpu(ops.nms, *scattered_boxes(count), threshold, exact=True)


@pytest.mark.parametrize("threshold", [-1, 0.2, 1 / 3, 0.5, 0.6, 1])
def test_nms_agrees_at_ties_at_the_threshold_and_on_boxes_without_area(threshold):
    corners = torch.randint(6, (600, 2))
    boxes = torch.cat([corners, corners + torch.randint(-1, 6, (600, 2))], 1).float()
    assert_matches_cpu(ops.nms, boxes, torch.randint(5, (600,)).float(), threshold, exact=True)


def test_nms_follows_a_long_chain_of_overlaps():
    left = torch.arange(1300.0)[:, None]
    boxes = torch.cat([left, left * 0, left + 3, left * 0 + 1], 1)
    assert_matches_cpu(ops.nms, boxes, -left[:, 0], 0.4, exact=True)


def test_nms_takes_views_and_other_floats():
    boxes, scores = scattered_boxes(200, dtype=torch.float64)
    assert_matches_cpu(ops.nms, laid_out(boxes, "stepped"), laid_out(scores, "stepped"), 0.3)
    boxes, scores = boxes.half(), scores.half()
    kept = ops.nms(boxes.to(DEVICE), scores.to(DEVICE), 0.3)
    assert torch.equal(kept.cpu(), ops.nms(boxes.float(), scores.float(), 0.3))


def test_batched_nms_keeps_classes_apart():
    assert_matches_cpu(ops.batched_nms, *scattered_boxes(500), torch.randint(4, (500,)), 0.3)


def test_nms_checks_its_arguments():
    boxes, scores = scattered_boxes(5)
    with pytest.raises(RuntimeError, match="same device"):
        ops.nms(boxes.to(DEVICE), scores, 0.5)
    with pytest.raises(RuntimeError, match="same number of elements"):
        ops.nms(boxes.to(DEVICE), scores[:4].to(DEVICE), 0.5)


@pytest.mark.slow
def test_nms_is_on_the_device_whichever_package_comes_first():
    call = "torchvision.ops.nms(torch.eye(4, device='hekla'), torch.ones(4, device='hekla'), 0.5)"
    run_python(f"import torchvision; {call}")
    code = f"import torch, torchvision; import torch_hekla; {call}"
    subprocess.run([sys.executable, "-c", code], check=True)


@pytest.mark.slow
def test_nms_takes_tens_of_thousands_of_boxes():
    assert_matches_cpu(ops.nms, *scattered_boxes(35_000, side=600), 0.45, exact=True)


@pytest.mark.parametrize("dtype", [torch.float32, torch.float64])
def test_the_overlap_of_rotated_boxes(dtype):
    if not hasattr(torch.ops.torchvision, "box_iou_rotated"):
        pytest.skip("this torchvision has no such operator")
    first, second = torch.rand(2, 40, 5, dtype=dtype) * torch.tensor([60, 60, 50, 50, 720])
    first[:4] = torch.tensor(
        [[9, 9, 4, 2, 0], [9, 9, 2, 4, 90], [13, 9, 4, 2, 180], [9, 9, 0, 2, 30]]
    )
    second[:4] = first[:4]
    assert_matches_cpu(ops.box_iou, first, laid_out(second, "stepped"), fmt="cxcywhr")

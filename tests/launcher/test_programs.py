"""YOLOv5 and ComfyUI, from their makers' checkouts, give the CPU's results under `hekla run`.

`--programs FOLDER` runs these. The folder holds yolov5/, ComfyUI/, yolov5n.pt and coco128/.
"""

import re
import shutil
from pathlib import Path

import pytest
import torch
import yaml

from support.comparison import run_launcher
from support.folders import PROGRAMS

pytestmark = pytest.mark.programs


@pytest.fixture
def folder(request):
    return Path(request.config.getoption("--programs")).resolve()


@pytest.fixture
def yolov5(folder, tmp_path):
    """Runs a script offline, and returns its output and its folder of results."""
    import matplotlib

    shutil.copy(
        Path(matplotlib.get_data_path(), "fonts/ttf/DejaVuSans.ttf"), tmp_path / "Arial.ttf"
    )
    settings = dict.fromkeys(("YOLOV5_CONFIG_DIR", "YOLO_CONFIG_DIR"), str(tmp_path))
    settings |= {"YOLO_OFFLINE": "true", "YOLO_AUTOINSTALL": "false", "YOLOv5_AUTOINSTALL": "false"}
    settings["GIT_CEILING_DIRECTORIES"] = str(folder)

    def run(script, device, *options):
        common = ["--weights", folder / "yolov5n.pt", "--project", tmp_path, "--name", device]
        arguments = [script, *common, "--device", device, *map(str, options)]
        output = run_launcher(*arguments, cwd=folder / "yolov5", **settings)
        assert bool(re.search(r"torch-\S+ (CUDA:0|MPS)", output)) == (device != "cpu"), output
        return output, tmp_path / device

    return run


@pytest.fixture
def sixteen_pictures(folder, tmp_path):
    for part in ("images", "labels"):
        (tmp_path / part).mkdir()
    for picture in sorted((folder / "coco128/images/train2017").iterdir())[:16]:
        shutil.copy(picture, tmp_path / "images")
        shutil.copy(folder / f"coco128/labels/train2017/{picture.stem}.txt", tmp_path / "labels")
    names = yaml.safe_load((folder / "yolov5/data/coco128.yaml").read_bytes())["names"]
    data = {"path": str(tmp_path), "train": "images", "val": "images", "names": names}
    (tmp_path / "data.yaml").write_text(yaml.safe_dump(data))
    return tmp_path / "data.yaml"


def numbers(text):
    return [float(each) for each in text.replace(",", " ").split()]


def test_yolov5_detects(yolov5):
    found = {}
    for device in ("cpu", "0", "mps"):
        _, results = yolov5("detect.py", device, "--save-txt", "--save-conf", "--nosave")
        found[device] = numbers("".join(map(Path.read_text, sorted(results.glob("labels/*")))))
    assert len(found["cpu"]) == 8 * 6
    assert found["0"] == found["mps"] == pytest.approx(found["cpu"], abs=1e-4)


def test_yolov5_validates(yolov5, sixteen_pictures):
    def scores(device):
        output, _ = yolov5("val.py", device, "--data", sixteen_pictures, "--imgsz", 320)
        return numbers(re.search(r"^\s+all (.*)", output, re.MULTILINE)[1])

    assert scores("0") == pytest.approx(scores("cpu"), abs=1e-3)


def test_yolov5_trains_in_mixed_precision(yolov5, sixteen_pictures):
    def losses(device):
        options = ["--imgsz", 96, "--epochs", 1, "--batch-size", 8, "--workers", 0, "--noplots"]
        output, results = yolov5("train.py", device, "--data", sixteen_pictures, *options)
        assert device == "cpu" or "checks passed" in output
        return numbers((results / "results.csv").read_text().splitlines()[1])[1:4]

    assert losses("0") == pytest.approx(losses("cpu"), rel=1e-2)


def test_comfyui_samples_a_video(folder, tmp_path):
    def sample(*options):
        program = PROGRAMS / "comfyui_program.py"
        run_launcher("--as", "cuda", program, tmp_path / "video", *options, cwd=folder / "ComfyUI")
        return torch.load(tmp_path / "video")

    expected, *_ = sample("--cpu")
    for options, dtype, tolerance in (
        [["--force-fp32"], torch.float32, 1e-4],
        [[], torch.half, 1e-2],
    ):
        video, *where = sample(*options)
        assert where == [True, dtype]
        assert (video - expected).norm() <= tolerance * expected.norm()

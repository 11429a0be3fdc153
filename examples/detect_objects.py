"""Find the objects in a photograph with a pretrained DETR, on Hekla. `./dev demo` runs this."""

import argparse
import importlib.util
import sys
import time
from pathlib import Path

import torch
import transformers
from PIL import Image, ImageDraw, ImageFont, ImageOps

import torch_hekla

MODEL = "facebook/detr-resnet-50"
COLOURS = ("#e6194b", "#3cb44b", "#4363d8", "#f58231", "#911eb4", "#008080", "#f032e6")
# The shorter side, in pixels, at which the model sees the picture. DETR is best at 800, which
# takes a software driver minutes.
GPU_SIDE, SOFTWARE_SIDE = 800, 400

Detection = tuple[str, float, list[float]]  # label, score and corners


def sample_photograph() -> Path | None:
    package = importlib.util.find_spec("skimage")
    if not package or not package.origin:
        return None
    return Path(package.origin).parent / "data" / "coffee.png"


def detect(picture: Image.Image, threshold: float) -> list[Detection]:
    properties = torch_hekla.device.get_device_properties()
    side = SOFTWARE_SIDE if properties.kind == "software" else GPU_SIDE
    processor = transformers.AutoImageProcessor.from_pretrained(MODEL)
    model = transformers.AutoModelForObjectDetection.from_pretrained(MODEL).to("hekla")
    size = {"shortest_edge": side, "longest_edge": side * 5 // 3}
    inputs = processor(images=picture, size=size, return_tensors="pt").to("hekla")

    height, width = inputs["pixel_values"].shape[-2:]
    print(f"{MODEL} at {width}×{height} on hekla:0 ({properties.name})", flush=True)
    for run in ("first run, which compiles kernels", "second run"):
        started = time.perf_counter()
        with torch.inference_mode():
            outputs = model(**inputs)
        torch_hekla.device.synchronize()
        print(f"{(time.perf_counter() - started) * 1000:8.0f} ms  {run}", flush=True)

    (found,) = processor.post_process_object_detection(outputs, threshold, [picture.size[::-1]])
    labels = [model.config.id2label[label] for label in found["labels"].tolist()]
    detections = zip(labels, found["scores"].tolist(), found["boxes"].tolist())
    return sorted(detections, key=lambda detection: -detection[1])


def draw(picture: Image.Image, detections: list[Detection]) -> None:
    canvas = ImageDraw.Draw(picture)
    unit = max(1, max(picture.size) // 350)
    font = ImageFont.load_default(8 * unit)
    for number, (label, score, box) in reversed(list(enumerate(detections))):
        colour = COLOURS[number % len(COLOURS)]
        caption = f" {label} {score:.2f} "
        left, top = max(box[0], 0), max(box[1] - 10 * unit, 0)
        canvas.rectangle(box, outline=colour, width=unit + 1)
        canvas.rectangle((left, top, left + font.getlength(caption), top + 10 * unit), colour)
        canvas.text((left, top), caption, "white", font)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("picture", nargs="?", type=Path, default=sample_photograph())
    parser.add_argument("--output", type=Path, default=Path("detections.png"))
    parser.add_argument("--threshold", type=float, default=0.8, help="the lowest score to show")
    arguments = parser.parse_args()
    if arguments.picture is None:
        parser.error("give a picture, or install scikit-image for its sample photograph")
    try:
        picture = ImageOps.exif_transpose(Image.open(arguments.picture)).convert("RGB")
    except OSError as error:
        sys.exit(f"cannot read the picture: {error}")

    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    detections = detect(picture, arguments.threshold)
    print(f"\nObjects in {arguments.picture.name}: {len(detections)}")
    for label, score, box in detections:
        print(f"  {label:14} {score:.3f}  at {tuple(round(corner) for corner in box)}")
    print(f"\nOps that ran on the CPU: {', '.join(torch_hekla.device.cpu_fallbacks()) or 'none'}")
    draw(picture, detections)
    picture.save(arguments.output)
    print(f"Saved {arguments.output.resolve()}")


if __name__ == "__main__":
    main()

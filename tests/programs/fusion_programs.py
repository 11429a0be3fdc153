"""Programs in which in-place operators follow a kernel. Prints a digest of each one's results."""

import hashlib
import random

import torch
import torch.nn.functional as F

SHAPE = (2, 8, 32, 32)

PRODUCERS = {
    "map": lambda x: x * 1.7,
    "batch norm": lambda x: F.batch_norm(x, x[0, :, 0, 0], x[1, :, 0, 0].abs()),
    "training batch norm": lambda x: F.batch_norm(x, None, None, training=True),
    "group norm": lambda x: F.group_norm(x, 2),
    "layer norm": lambda x: F.layer_norm(x, [32]),
    "softmax": lambda x: x.softmax(1),
    "convolution": lambda x: F.conv2d(x, x[0, :, :8, :1, None], x[1, :, 0, 0]),
    "narrow product": lambda x: (x.view(-1, 1) @ x[0, 0, :1, :1]).view(SHAPE),
}
EPILOGUES = [
    lambda y, other: y.add_(other, alpha=0.3),
    lambda y, other: F.silu(y, inplace=True),
    lambda y, other: y.relu_(),
    lambda y, other: y.mul_(0.7),
    lambda y, other: y.clamp_(-0.5, 1.5),
    lambda y, other: F.hardswish(y, inplace=True),
    lambda y, other: y.sub_(0.1),
]


def digest(*tensors):
    data = b"".join(each.cpu().contiguous().view(torch.uint8).numpy().tobytes() for each in tensors)
    return hashlib.sha256(data).hexdigest()[:16]


def random_tensor(shape, dtype):
    return torch.randn(shape).to(dtype).to("hekla")


def chains(dtype):
    """Every producer with a follower from each file. Returns the launches that those took."""
    image, other = random_tensor(SHAPE, dtype), random_tensor(SHAPE, dtype)
    launches = 0
    for name, produce in PRODUCERS.items():
        for first, second in (EPILOGUES[:2], EPILOGUES[2:4]):
            with torch.hekla.profile_kernels() as kernels:
                result = second(first(produce(image), other), other)
            launches += sum(each.operator.split(".")[0].endswith("_") for each in kernels)
            print(name, digest(result))
    return launches


def aliasing_program(seed, dtype):
    """Random steps on overlapping, shifted and transposed views of one buffer."""
    chooser = random.Random(seed)
    side = 128
    buffer = random_tensor(4 * side * side, dtype)

    def view():
        start = chooser.choice([0, 0, 0, 4, 1, side * side, side * side, 2 * side * side + 8])
        square = buffer[start : start + side * side].view(side, side)
        return chooser.choice([square] * 4 + [square.t(), square[:, :64]])

    seen = []
    for _ in range(8):
        target, source = view(), random_tensor((side, side), dtype)
        torch.mul(source[:, : target.shape[1]], 1.3, out=target)
        for _ in range(chooser.randrange(4)):
            followed = target if chooser.random() < 0.7 else view()
            other = chooser.choice([view(), source, source[0]])
            if chooser.random() < 0.2:
                seen.append(view().clone())
            distance = abs(other.data_ptr() - followed.data_ptr()) // buffer.element_size()
            if other.shape[-1] == followed.shape[-1] and distance >= side * side:
                chooser.choice(EPILOGUES)(followed, other)
            else:
                followed.mul_(followed)
    print(seed, digest(buffer, *seen))


def run(dtypes, programs):
    torch.manual_seed(0)
    launches = sum(chains(dtype) for dtype in dtypes)
    for seed in range(programs):
        aliasing_program(seed, dtypes[seed % len(dtypes)])
    print(launches)

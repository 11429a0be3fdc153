"""Small trainings through libraries that know nothing of Hekla. Each returns the final weights.

As a program, it is one rank. Its arguments are the name of a training and a folder for the result.
"""

import os
import sys
from pathlib import Path

import torch
from torch import nn
from torch.utils.data import DataLoader, TensorDataset

from programs.torchrun_program import make_model, weights_of

ROWS = 8  # One batch, which the ranks share.
STEPS = 3


def llama(width=16, layers=1):
    import transformers

    torch.manual_seed(1)
    config = transformers.LlamaConfig(
        vocab_size=32,
        hidden_size=width,
        intermediate_size=2 * width,
        num_hidden_layers=layers,
        num_attention_heads=2,
        num_key_value_heads=1,
        eos_token_id=None,
    )
    return transformers.LlamaForCausalLM(config).eval()


def sentences():
    return torch.randint(32, (ROWS, 6), generator=torch.Generator().manual_seed(2))


def pairs(ranks=1):
    generator = torch.Generator().manual_seed(2)
    columns = (torch.randn(ROWS, width, generator=generator, device="cpu") for width in (8, 2))
    return DataLoader(TensorDataset(*columns), ROWS // ranks)


def model_on_host():
    with torch.device("cpu"):
        return make_model()


def watched(model, on_host, dtype=torch.float32):
    """Checks where the model's first layer computes, and in what."""

    def check(layer, inputs, output):
        assert (output.is_cpu, output.dtype) == (on_host, dtype)

    next(each for each in model.modules() if isinstance(each, nn.Linear)).register_forward_hook(
        check
    )
    return model


def fit_with_lightning(dtype=torch.float32, **options):
    import lightning

    class Regression(lightning.LightningModule):
        def __init__(self):
            super().__init__()
            self.model = watched(model_on_host(), options["accelerator"] == "cpu", dtype)

        def training_step(self, batch):
            return nn.functional.mse_loss(self.model(batch[0]), batch[1])

        def configure_optimizers(self):
            return torch.optim.SGD(self.parameters(), 0.2)

    quiet = dict.fromkeys(("logger", "enable_checkpointing", "enable_progress_bar"), False)
    trainer, module = lightning.Trainer(max_epochs=STEPS, **quiet, **options), Regression()
    trainer.fit(module, pairs(trainer.world_size))
    return weights_of(module)


def descend(model, optimiser, loader, backward):
    for _ in range(STEPS):
        for inputs, targets in loader:
            optimiser.zero_grad()
            backward(nn.functional.mse_loss(model(inputs), targets))
            optimiser.step()
    return weights_of(model)


def fit_with_fabric(dtype=torch.float32, **options):
    import lightning

    fabric = lightning.Fabric(**options)
    fabric.launch()
    model = watched(model_on_host(), options["accelerator"] == "cpu", dtype)
    prepared = fabric.setup(model, torch.optim.SGD(model.parameters(), 0.2))
    return descend(*prepared, fabric.setup_dataloaders(pairs(fabric.world_size)), fabric.backward)


def fit_with_accelerate(cpu=False):
    import accelerate

    accelerator, model = accelerate.Accelerator(cpu=cpu), watched(model_on_host(), cpu)
    parts = model, torch.optim.SGD(model.parameters(), 0.2), pairs(accelerator.num_processes)
    return descend(*accelerator.prepare(*parts), accelerator.backward)


def fit_with_trainer(folder, dtype=torch.float32, **options):
    import transformers

    arguments = transformers.TrainingArguments(
        folder,
        max_steps=STEPS,
        per_device_train_batch_size=ROWS // int(os.environ.get("WORLD_SIZE", 1)),
        optim="sgd",
        learning_rate=0.5,
        save_strategy="no",
        report_to=[],
        **options,
    )
    model = watched(llama(), arguments.use_cpu, dtype)
    rows = [{"input_ids": each, "labels": each} for each in sentences()]
    transformers.Trainer(model, arguments, train_dataset=rows).train()
    return weights_of(model)


def main(name, folder):
    two = {"accelerator": "gpu", "devices": 2, "strategy": "ddp"}
    weights = {
        "accelerate": fit_with_accelerate,
        "trainer": lambda: fit_with_trainer(folder),
        "lightning": lambda: fit_with_lightning(**two),
        "fabric": lambda: fit_with_fabric(**two),
    }[name]()
    result = weights, torch.cuda.current_device(), torch.distributed.get_world_size()
    torch.save(result, Path(folder, f"rank{os.environ.get('LOCAL_RANK', 0)}"))


if __name__ == "__main__":
    main(*sys.argv[1:])

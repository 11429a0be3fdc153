"""Passes tensors and a model to spawned processes. test_handover.py runs it under the launcher."""

import pytest
import torch
import torch.multiprocessing as mp
from torch.utils.data import DataLoader, TensorDataset


def serve(model, views, requests, replies):
    whole, part, empty = views
    assert part.untyped_storage().data_ptr() == whole.untyped_storage().data_ptr()
    assert empty.is_cuda and model.weight.requires_grad
    with torch.no_grad():
        replies.put(model(part))
        assert requests.get() == "whole has changed"
        with pytest.raises(RuntimeError, match="another of them has written"):
            part.sum()
        model.bias.add_(1)
    replies.put("the bias has changed")


def main():
    context = mp.get_context("spawn")
    model, whole = torch.nn.Linear(3, 2).cuda(), torch.randn(4, 6, device="cuda")
    views = whole, whole[1:, ::2], whole.new_empty(0)
    requests, replies = context.Queue(), context.Queue()
    child = context.Process(target=serve, args=(model, views, requests, replies))
    child.start()
    reply = replies.get(timeout=300)
    torch.testing.assert_close(reply, model(views[1]))
    reply.mul_(2)  # Nothing else uses it.
    whole.zero_()
    requests.put("whole has changed")
    assert replies.get(timeout=300) == "the bias has changed"
    child.join()
    assert child.exitcode == 0 and model.weight.isfinite().all() and not whole.any()
    with pytest.raises(RuntimeError, match="another of them has written"):
        model.bias.cpu()

    data = torch.randn(6, 3, device="cuda")
    loader = DataLoader(TensorDataset(data), 2, num_workers=1, multiprocessing_context=context)
    assert torch.equal(torch.cat([batch.mul_(2) for (batch,) in loader]), data * 2)


if __name__ == "__main__":
    main()

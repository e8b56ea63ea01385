"""Trains an image classifier on random data, and logs its joules as it goes.

python tracked_training.py [--model NAME] [--batch N] [--steps N] [--report FILE]
"""

import argparse

import timm
import torch

import tensorjoule as tj

LOG_EVERY = 50


def train(model: torch.nn.Module, images: torch.Tensor, labels: torch.Tensor, steps: int) -> tj.Run:
    optimiser = torch.optim.SGD(model.parameters(), lr=0.01, momentum=0.9)

    def step() -> None:
        optimiser.zero_grad()
        with torch.autocast(images.device.type, torch.bfloat16):
            loss = torch.nn.functional.cross_entropy(model(images), labels)
        torch.autograd.backward(loss)
        optimiser.step()

    step()  # the first one loads kernels, which is no part of a step's cost
    with tj.track() as run:
        for done in range(1, steps + 1):
            with run.span("step", samples=len(images)):
                step()
            # There is no figure until the counter has passed the end of a span.
            if done % LOG_EVERY == 0 and (joules := run.latest("step").per("samples")):
                print(f"step {done}: {1000 * joules:,.1f} mJ a sample")
    return run


def main() -> None:
    parser = argparse.ArgumentParser(description="Track the joules of a training loop.")
    parser.add_argument("--model", default="resnet18", help="an architecture of timm's")
    parser.add_argument("--batch", type=int, default=128)
    parser.add_argument("--steps", type=int, default=300)
    parser.add_argument("--report", metavar="FILE", help="write a page about the run")
    given = parser.parse_args()
    with torch.device("cuda"):
        model = timm.create_model(given.model).to(memory_format=torch.channels_last)
        images = torch.randn(given.batch, 3, 224, 224).contiguous(memory_format=torch.channels_last)
        labels = torch.randint(1000, (given.batch,))
    run = train(model, images, labels, given.steps)
    print(run)
    if given.report:
        run.report(given.report)


if __name__ == "__main__":
    main()

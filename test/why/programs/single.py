"""One process, which trains or fails in the way that the first argument names."""

# Following these frameworks' types would add a minute to the lint.
# mypy: ignore-errors
import sys
import time
from importlib import import_module

import torch
from torch.utils.data import DataLoader

DATA = [{"x": torch.rand(4), "labels": torch.rand(1)} for _ in range(48)]


def pause() -> None:
    """As long as the tests let a job be quiet, and then as long as it is watched."""
    until = time.monotonic() + float(sys.argv[2])
    while time.monotonic() < until:
        torch.rand(100, 100).square().sum()


class Model(torch.nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.layer = torch.nn.Linear(4, 1)

    def forward(self, x: torch.Tensor, labels: torch.Tensor) -> dict[str, torch.Tensor]:
        return {"loss": (self.layer(x) - labels).square().mean()}


def loop(rate: float) -> None:
    model = Model()
    optimizer = torch.optim.SGD(model.parameters(), lr=rate)
    for step, batch in enumerate(DataLoader(DATA, batch_size=4), 1):
        loss = model(**batch)["loss"]
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
        print(f"step {step}/12 loss {loss.item():.4f}", flush=True)
        if step == 6:
            pause()
            torch.save(model.state_dict(), "model.pt")


def trainer() -> None:
    hf = import_module("transformers")

    class Pause(hf.TrainerCallback):
        def on_evaluate(self, args, state, control, **kwargs):
            if state.global_step == 6:
                pause()

    arguments = hf.TrainingArguments(
        "out",
        max_steps=12,
        logging_steps=2,
        eval_strategy="steps",
        eval_steps=6,
        save_steps=6,
        per_device_eval_batch_size=1,
        use_cpu=True,
        report_to=[],
    )
    hf.Trainer(Model(), arguments, train_dataset=DATA, eval_dataset=DATA, callbacks=[Pause()]).train()


def lightning() -> None:
    pl = import_module("lightning.pytorch")

    class Module(pl.LightningModule):
        def __init__(self) -> None:
            super().__init__()
            self.model = Model()

        def training_step(self, batch):
            loss = self.model(**batch)["loss"]
            self.log("train_loss", loss, prog_bar=True)
            return loss

        def validation_step(self, batch, index):
            if self.global_step == 12 and index == 0:
                pause()

        def configure_optimizers(self):
            return torch.optim.SGD(self.parameters(), lr=0.1)

    fit = pl.Trainer(max_epochs=2, accelerator="cpu", logger=False, callbacks=[pl.callbacks.TQDMProgressBar()]).fit
    fit(Module(), DataLoader(DATA, batch_size=4), DataLoader(DATA, batch_size=1))


def load_large_batches() -> None:
    for _ in DataLoader(torch.ones(16, 1_000_000), batch_size=4, num_workers=1):
        pass


{
    "loop": lambda: loop(0.1),
    "diverge": lambda: loop(1e20),
    "trainer": trainer,
    "lightning": lightning,
    "loader": load_large_batches,
    "save": lambda: torch.save(torch.ones(4_000_000), sys.argv[2]),
}[sys.argv[1]]()

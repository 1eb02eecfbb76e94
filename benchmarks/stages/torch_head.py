"""Dot-BiLSTM in PyTorch, as a PyTorch user would write it: the peer for a head's epoch."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from torch.nn.utils import rnn


def copy_lstm_weights(ours: Any, theirs: torch.nn.LSTM) -> None:
    """Gives a bidirectional `torch.nn.LSTM` the parameters of a `BiLSTMStack`."""
    weights = {}
    for index in range(theirs.num_layers):
        layer = ours[f"layer_{index}"]
        for direction, suffix in enumerate([f"l{index}", f"l{index}_reverse"]):
            weights[f"weight_ih_{suffix}"] = layer["input_kernel"][direction].T
            weights[f"weight_hh_{suffix}"] = layer["recurrent_kernel"][direction].T
            weights[f"bias_ih_{suffix}"] = layer["bias"][direction]
            weights[f"bias_hh_{suffix}"] = 0 * layer["bias"][direction]
    theirs.load_state_dict({key: torch.tensor(np.array(value)) for key, value in weights.items()})


class TorchDotBiLSTM(torch.nn.Module):
    def __init__(self, width: int, hidden: int, layers: int, dropout: float) -> None:
        super().__init__()
        self.dropout = torch.nn.Dropout(dropout)
        self.lstm = torch.nn.LSTM(width, hidden, layers, dropout=dropout, bidirectional=True)
        self.w_for, self.w_bac = torch.nn.Linear(hidden, hidden), torch.nn.Linear(hidden, hidden)
        for name, parameter in self.lstm.named_parameters():
            if name.startswith("weight_ih"):
                parameter.data *= 3  # As ours start.

    def copy_weights(self, params: Any) -> None:
        """Takes our parameters, so that the two can be checked against each other."""
        copy_lstm_weights(params["lstm"], self.lstm)
        for name in ("w_for", "w_bac"):
            weights = {"weight": params[name]["kernel"].T, "bias": params[name]["bias"]}
            self.get_submodule(name).load_state_dict(
                {key: torch.tensor(np.array(value)) for key, value in weights.items()}
            )

    def forward(self, documents: list[torch.Tensor]) -> torch.Tensor:
        """The logits of every gap, document after document."""
        packed = rnn.pack_sequence(documents, enforce_sorted=False)
        states, _ = self.lstm(packed._replace(data=self.dropout(packed.data)))
        padded, lengths = rnn.pad_packed_sequence(states, batch_first=True)
        gaps = (torch.arange(padded.shape[1] - 1) < lengths[:, None] - 1).to(padded.device)
        forward, backward = padded.chunk(2, dim=-1)
        return -(self.w_for(forward[:, :-1][gaps]) * self.w_bac(backward[:, 1:][gaps])).sum(-1)


def train_epoch(
    model: TorchDotBiLSTM,
    optimizer: torch.optim.Optimizer,
    vectors: Sequence[torch.Tensor],
    labels: Sequence[torch.Tensor],
    batch_size: int,
) -> float:
    model.train()
    losses = []
    for batch in torch.randperm(len(vectors)).split(batch_size):
        logits = model([vectors[index] for index in batch.tolist()])
        targets = torch.cat([labels[index] for index in batch.tolist()])
        loss = torch.nn.functional.binary_cross_entropy_with_logits(logits, targets)
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
        losses.append(loss.detach())
    return torch.stack(losses).mean().item()

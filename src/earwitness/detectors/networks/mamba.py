"""Mamba's selective state space (Gu and Dao 2023), in both directions, with no CUDA kernel."""

import math

import torch
from torch import Tensor, nn
from torch.nn import functional as F

_STATE, _RANK, _KERNEL = 16, 4, 4


class RmsNorm(nn.RMSNorm):
    """Computes in the type of its weights, which mixed precision would not match."""

    def forward(self, x: Tensor) -> Tensor:
        return super().forward(x.float())


class Mamba(nn.Module):
    """A causal layer on (batch, steps, width). Its weights have the names of Gu and Dao's."""

    def __init__(self, width: int) -> None:
        super().__init__()
        inner = 2 * width
        self.in_proj = nn.Linear(width, 2 * inner, bias=False)
        self.conv1d = nn.Conv1d(inner, inner, _KERNEL, groups=inner)
        self.x_proj = nn.Linear(inner, _RANK + 2 * _STATE, bias=False)
        self.dt_proj = nn.Linear(_RANK, inner)
        self.A_log = nn.Parameter(torch.arange(1.0, _STATE + 1).log().repeat(inner, 1))
        self.D = nn.Parameter(torch.ones(inner))
        self.out_proj = nn.Linear(inner, width, bias=False)
        nn.init.uniform_(self.dt_proj.bias, math.log(0.001), math.log(0.1))

    def forward(self, sequence: Tensor) -> Tensor:
        inputs, gates = self.in_proj(sequence).chunk(2, dim=-1)
        inputs = F.silu(self.conv1d(F.pad(inputs.mT, (_KERNEL - 1, 0)))).mT
        low_rank, write, read = self.x_proj(inputs).float().split([_RANK, _STATE, _STATE], dim=-1)
        step_sizes = F.softplus(self.dt_proj(low_rank).float())
        decays = torch.exp(-step_sizes[..., None] * self.A_log.exp())
        additions = (step_sizes * inputs)[..., None] * write[:, :, None]
        states: list[Tensor] = []
        for decay, addition in zip(decays.unbind(1), additions.unbind(1), strict=True):
            states.append(torch.addcmul(addition, decay, states[-1]) if states else addition)
        outputs = (torch.stack(states, dim=1) * read[:, :, None]).sum(dim=-1) + self.D * inputs
        result: Tensor = self.out_proj(outputs * F.silu(gates))
        return result


class BiMamba(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.norm = RmsNorm(width, eps=1e-5)
        self.forward_mamba = Mamba(width)
        self.backward_mamba = Mamba(width)
        self.norm_forward = RmsNorm(width, eps=1e-5)
        self.norm_backward = RmsNorm(width, eps=1e-5)
        self.output_proj = nn.Linear(2 * width, width)

    def forward(self, sequence: Tensor) -> Tensor:
        normed = self.norm(sequence)
        onward = self.norm_forward(sequence + self.forward_mamba(normed))
        back = self.norm_backward(sequence + self.backward_mamba(normed.flip(1)).flip(1))
        result: Tensor = self.output_proj(torch.cat([onward, back], dim=-1))
        return result

"""The papers' losses, one value a clip. Logits are (batch, 2): spoof, then bona fide."""

import math

import torch
from torch import Tensor
from torch.nn import functional as F


def cross_entropy(logits: Tensor, *, is_spoof: Tensor) -> Tensor:
    return F.cross_entropy(logits, (~is_spoof).long(), reduction="none")


def focal(logits: Tensor, *, is_spoof: Tensor) -> Tensor:
    """Cross-entropy that discounts the easy clips (Lin et al. 2017), with α = 0.25 and γ = 2."""
    surprise = cross_entropy(logits, is_spoof=is_spoof)
    return 0.25 * torch.expm1(-surprise).square() * surprise


def am_softmax(logits: Tensor, *, is_spoof: Tensor, margin: float) -> Tensor:
    """Cross-entropy with ``margin`` taken off the true class's logit (Wang et al. 2018)."""
    return cross_entropy(logits - margin * _true_class(is_spoof), is_spoof=is_spoof)


def a_softmax(logits: Tensor, embedding: Tensor, *, is_spoof: Tensor, step: int) -> Tensor:
    """SphereFace's loss with m = 4 (Liu et al. 2017), for logits of ``|embedding| * cos θ``.

    The true class's angle counts fourfold, in a blend that grows stricter with ``step``.
    """
    length = embedding.norm(dim=1, keepdim=True).clamp(min=1e-12)
    cosine = (logits / length).clamp(-1, 1)
    quarter = (4 * cosine.detach().acos() / math.pi).floor()
    fourfold = 8 * cosine**4 - 8 * cosine**2 + 1
    psi = (1 - 2 * (quarter % 2)) * fourfold - 2 * quarter
    easing = max(5, 1500 / (1 + 0.01 * step))
    strict = length * (easing * cosine + psi) / (1 + easing)
    return cross_entropy(torch.where(_true_class(is_spoof), strict, logits), is_spoof=is_spoof)


def alignment(content: Tensor, residual: Tensor, *, is_spoof: Tensor) -> Tensor:
    """SONAR's loss, which draws its two streams together for real speech and apart for spoofs.

    The streams are (batch, frames, width), and are compared by Jensen-Shannon divergence in nats.
    """
    both = torch.stack([content, residual]).softmax(dim=-1)
    surprise = (both + 1e-6).log() - (both.mean(dim=0) + 1e-6).log()
    divergence = (both * surprise).sum(dim=-1).mean(dim=(0, 2))
    return torch.where(is_spoof, 1 - divergence, divergence)


def contrastive(queries: Tensor, *, keys: Tensor, negatives: Tensor) -> Tensor:
    """InfoNCE at temperature 0.07: each query must pick its own key. All rows have unit length."""
    own = (queries * keys).sum(dim=1, keepdim=True)
    return -(torch.cat([own, queries @ negatives.T], dim=1) / 0.07).log_softmax(dim=1)[:, 0]


def length(embedding: Tensor, *, is_spoof: Tensor, bonafide_weight: float) -> Tensor:
    """CLAD's loss, which draws real speech to the origin and drives spoofs beyond a radius of 4."""
    radius = embedding.norm(dim=1)
    return torch.where(is_spoof, F.relu(4 - radius), bonafide_weight * radius)


def _true_class(is_spoof: Tensor) -> Tensor:
    return torch.stack([is_spoof, ~is_spoof], dim=1)

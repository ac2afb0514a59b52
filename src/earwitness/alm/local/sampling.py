"""Choosing each token, so that a reply does not depend on the others in its batch."""

from collections.abc import Sequence

import torch
from transformers import LogitsProcessor

from earwitness.alm.protocol import Request


class Sampler(LogitsProcessor):
    """Turns greedy decoding into sampling at each request's own temperature and seed.

    The likeliest token after adding Gumbel noise is an exact sample from the softmax.

    Attributes
    ----------
    first_logprobs : tensor of shape (n_requests, n_tokens)
        The distribution of the first token, before any temperature.
    broken : list of tensors of shape (n_requests,)
        For each step, which requests had scores that were not numbers.
    """

    def __init__(self, requests: Sequence[Request], device: torch.device) -> None:
        self.first_logprobs = torch.empty(0)
        self.broken: list[torch.Tensor] = []
        self._sampled = [
            (row, request.temperature, _generator(request.seed, device))
            for row, request in enumerate(requests)
            if request.temperature > 0
        ]

    def __call__(self, input_ids: torch.Tensor, scores: torch.Tensor) -> torch.Tensor:
        if not self.broken:
            self.first_logprobs = scores.log_softmax(dim=-1).cpu()
        self.broken.append(~scores.amax(dim=-1).isfinite())
        for row, temperature, generator in self._sampled:
            noise = torch.empty_like(scores[row]).exponential_(generator=generator).log()
            scores[row] = scores[row] / temperature - noise
        return scores


def _generator(seed: int | None, device: torch.device) -> torch.Generator:
    generator = torch.Generator(device)
    if seed is None:
        generator.seed()
    else:
        generator.manual_seed(seed % 2**64)
    return generator

"""AASIST's inference against a plain layer-by-layer pass of the same network, on one thread.

    python -m benchmarks.aasist CORPUS --checkpoint AASIST.pth [--limit N]

The two take turns clip by clip, so that both meet the same load on the machine. Each runs the
whole network on the same 64,600 samples, without gradients. Decoding is left out.
"""

import argparse
import copy
import statistics
import sys
import time
from itertools import islice
from pathlib import Path

import torch

from earwitness.audio import SAMPLE_RATE, load_audio
from earwitness.corpora import read_corpus
from earwitness.detectors.networks import Network, fit_length, load_published

TOLERANCE = 1e-3


def timed(network: Network, crop: torch.Tensor) -> tuple[float, torch.Tensor]:
    start = time.process_time()
    logits = network(crop[None]).logits
    return time.process_time() - start, logits


@torch.no_grad()
def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path)
    parser.add_argument("--checkpoint", type=Path, required=True)
    parser.add_argument("--detector", choices=("aasist", "aasist-l", "clad"), default="aasist")
    parser.add_argument("--limit", type=int, default=20, help="use the first N clips")
    arguments = parser.parse_args()
    torch.set_num_threads(1)

    fast = load_published(arguments.checkpoint, arguments.detector)
    plain = copy.deepcopy(fast)
    plain.back_end.encoder.forward = plain.back_end.encoder.layer_by_layer
    samples = fast.architecture.crop_samples
    crops = [
        fit_length(torch.tensor(load_audio(clip.path).samples), samples)
        for clip in islice(read_corpus(arguments.corpus), arguments.limit)
    ]
    for network in (fast, plain):
        timed(network, crops[0])

    fast_s, plain_s, difference = [], [], 0.0
    for crop in crops:
        (ours, found), (theirs, expected) = timed(fast, crop), timed(plain, crop)
        fast_s.append(ours)
        plain_s.append(theirs)
        difference = max(difference, (found - expected).abs().max().item())

    print(f"{len(crops)} clips, processor time on one thread, torch {torch.__version__}")
    for name, times in (("earwitness", fast_s), ("layer by layer", plain_s)):
        mean_s = statistics.mean(times)
        print(f"{name:15}{mean_s:7.3f} s a clip {samples / SAMPLE_RATE / mean_s:6.1f} x real time")
    ratios = [theirs / ours for ours, theirs in zip(fast_s, plain_s, strict=True)]
    spread = f"{min(ratios):.2f} to {max(ratios):.2f} by clip"
    print(f"speed-up: {sum(plain_s) / sum(fast_s):.2f} x ({spread})")
    print(f"largest difference in a logit: {difference:.1e}")
    if not difference <= TOLERANCE:
        sys.exit("the two passes disagree")


if __name__ == "__main__":
    main()

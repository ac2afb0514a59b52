"""How fast a warm server answers about a 5 s clip, and what becomes of 20 clients at once.

    python -m benchmarks.serve [AUDIO]

The server is the real command, in a process of its own. The peer is `earwitness.analyze` on the
same bytes in this process, so the ratio is the price of HTTP, and of drawing the page.
"""

import argparse
import statistics
import subprocess
import sys
import time
from collections import Counter
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

import httpx2

import earwitness
from earwitness.audio import SAMPLE_RATE, load_audio, wav_bytes

CLIP = Path(__file__).parents[1] / "examples/clips/human/austen-0870.flac"
REPEATS, CLIENTS, EACH = 30, 20, 5
ROUTES = {"JSON": "/api/analyze", "page": "/parts/analysis", "report": "/api/report"}


def milliseconds(work: Callable[[], object]) -> float:
    start = time.perf_counter()
    work()
    return 1000 * (time.perf_counter() - start)


def one_client(web: httpx2.Client, clip: bytes) -> None:
    def post(route: str) -> None:
        web.post(route, files={"file": ("clip.wav", clip)}).raise_for_status()

    works = {"library": partial(earwitness.analyze, clip)}
    works |= {name: partial(post, route) for name, route in ROUTES.items()}
    rounds = [[milliseconds(work) for work in works.values()] for _ in range(1 + REPEATS)][1:]
    peer = statistics.median(times[0] for times in rounds)
    for name, times in zip(works, zip(*rounds, strict=True), strict=True):
        median = statistics.median(times)
        print(
            f"{name:8} median {median:4.0f} ms, worst {max(times):4.0f}; ratio {median / peer:.2f}"
        )


def many_clients(web: httpx2.Client, clip: bytes) -> None:
    def client() -> list[int]:
        statuses: list[int] = []
        while statuses.count(200) < EACH and set(statuses) <= {200, 429}:
            answer = web.post(ROUTES["JSON"], files={"file": ("clip.wav", clip)})
            statuses.append(answer.status_code)
            time.sleep(float(answer.headers.get("retry-after", 0)))
        return statuses

    health, start = [], time.perf_counter()
    with ThreadPoolExecutor(CLIENTS) as pool:
        clients = [pool.submit(client) for _ in range(CLIENTS)]
        while not all(one.done() for one in clients):
            health.append(milliseconds(lambda: web.get("/api/health").raise_for_status()))
            time.sleep(0.05)
    seconds = time.perf_counter() - start
    statuses = Counter(status for one in clients for status in one.result())
    print(f"{CLIENTS} clients: statuses {dict(statuses)}, {statuses[200] / seconds:.1f} a second")
    print(f"health meanwhile: median {statistics.median(health):.0f} ms, worst {max(health):.0f}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("audio", nargs="?", default=CLIP)
    samples = load_audio(parser.parse_args().audio).samples[: 5 * SAMPLE_RATE]
    clip = wav_bytes(samples, sample_rate=SAMPLE_RATE)
    command = [sys.executable, "-m", "earwitness", "serve", "--port", "0"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            url = server.stdout.readline().strip()
            with httpx2.Client(base_url=url, timeout=120, trust_env=False) as web:
                detector = web.get("/api/detectors").json()["default"]
                print(f"{len(samples) / SAMPLE_RATE:g} s of WAV, {detector}, {REPEATS} repeats")
                one_client(web, clip)
                many_clients(web, clip)
        finally:
            server.terminate()


if __name__ == "__main__":
    main()

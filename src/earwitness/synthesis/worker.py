"""The process that holds the engines. It ends when its standard input does."""

import os
import signal
import sys
from importlib import import_module

from earwitness.pretrained.hub import one_line
from earwitness.synthesis.messages import Order, Speech, receive, send


def main() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    replies = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # whatever a library prints must not be read as a reply
    while order := receive(sys.stdin.buffer, Order):
        try:
            engine = import_module(f"earwitness.synthesis.engines.{order.voice.engine}")
            samples, sample_rate = engine.speak(order.text, order.voice, **order.files)
            speech = Speech(samples.astype("<f4").tobytes(), sample_rate)
        except Exception as error:
            speech = Speech(error=one_line(error))
        send(replies, speech)


if __name__ == "__main__":
    main()

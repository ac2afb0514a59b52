"""What items are made from."""

from earwitness.benchmarks.art.bank.assets import Bank, Clip, open_bank, start_bank
from earwitness.benchmarks.art.bank.tables import Speaker, Thing

__all__ = ["Bank", "Clip", "Speaker", "Thing", "open_bank", "start_bank"]

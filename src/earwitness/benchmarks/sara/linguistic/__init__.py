"""SARA's linguistic attack: the word search, spoken in four voices. Importing loads no torch."""

from earwitness.benchmarks.sara.linguistic.attacker import Attacker, Search
from earwitness.benchmarks.sara.linguistic.settings import SearchSettings
from earwitness.benchmarks.sara.linguistic.voices import VOICES

__all__ = ["VOICES", "Attacker", "Search", "SearchSettings"]

"""HoliAntiSpoof: its training data, its protocol and its metrics."""

"""SARA's test of perception: closed questions on what can be heard, for each of the six aspects."""

"""SARA: a model's reasoning about deepfakes, under attack."""

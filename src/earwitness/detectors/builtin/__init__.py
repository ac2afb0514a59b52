"""Our own detectors, whose score is a sum over named cues. Only the encoder loads torch."""

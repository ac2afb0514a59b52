"""Audio deepfake forensics that shows its evidence."""

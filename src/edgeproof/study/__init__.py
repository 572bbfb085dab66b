"""Many trials: their settings, the study folder, and the workers."""

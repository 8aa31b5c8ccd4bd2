"""Reading, resampling, voice activity, level and noise."""

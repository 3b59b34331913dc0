"""Loss logs from other programs: TensorBoard event files and CSV tables."""

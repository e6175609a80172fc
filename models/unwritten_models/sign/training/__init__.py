"""Training a translator, and fine-tuning I3D."""

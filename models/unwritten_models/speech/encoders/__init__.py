"""The frame features that speech systems work on: cepstra, or those of a pretrained network."""

"""What the HMM aligners share: codes, counts, the trellis and EM."""

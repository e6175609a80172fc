"""From a spectrum to the frame features that speech systems work on."""

"""What the sign and speech branches share."""

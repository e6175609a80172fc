"""Words from audio, grouped into types. `discovery.py` joins the steps."""

"""What the Makefile runs, as `python -m scripts.NAME` from the root of the checkout."""

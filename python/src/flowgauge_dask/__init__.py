"""Spreads flowgauge's load checks over a Dask cluster. The stable interface is the command."""

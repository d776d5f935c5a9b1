"""Hydra configs, installed as `rarediag.conf`."""

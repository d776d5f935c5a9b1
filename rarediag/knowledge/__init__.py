"""From HPO and Orphanet to a scenario."""

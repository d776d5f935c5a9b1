"""Training runs and sweeps, and their folders.

To start one: `folder`, `binding`, `sweep`, `growing` and `continuing`.
To train it: `training`, `tasks`, `curves`, `episodes` and `board`.
To read it back: `integrity`, `loading` and `finished`.
To merge many for a report: `finding`, `grouping`, `study`, `aggregates`, `differences` and `results`.
"""

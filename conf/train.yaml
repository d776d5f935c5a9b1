# Where Hydra puts a preset and a launcher. The keys of `train` are declared in rarediag/config/training.py.
defaults:
  - _self_
  - algo: null
  - experiment@_global_: null # whether or not its first line says so
  - override hydra/launcher: joblib
  - override hydra/hydra_logging: none

hydra: {run: {dir: ""}, sweep: {dir: ""}} # out= names the folder

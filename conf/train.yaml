# Where Hydra puts a preset and a launcher. The keys of `train` are declared in rarediag/config/training.py.
defaults:
  - _self_
  - algo: null
  - experiment: null
  - override hydra/launcher: joblib
  - override hydra/hydra_logging: none

hydra: {run: {dir: ""}, sweep: {dir: ""}} # out= names the folder

defaults:
  - _self_
  - algo: qrdqn_var
  - experiment: null
  - override hydra/launcher: joblib
  - override hydra/hydra_logging: disabled

env:
  name: doctors10 # env= takes a shipped scenario, a scenario file, or an output folder
  draw: null # per_visit or once, in place of the file's
alpha: 0.0 # the weight on the standard deviation, for algorithms that have one
seed: 0
steps: 128000 # consultations to learn from
n_envs: 64 # patients simulated side by side
evaluation:
  points: 500 # rows of curves.csv
  patients: 20 # sampled at each point
  window: 50 # points in the smoothed curves
  stochastic: false # true measures a stochastic policy as it samples, not by its likeliest order
tensorboard: false
out: null # a new folder under outputs/; name an earlier one to resume it

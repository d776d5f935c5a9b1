defaults:
  - _self_
  - algo: qrdqn_var
  - experiment: null
  - override hydra/launcher: joblib
  - override hydra/hydra_logging: disabled
hydra: {run: {dir: ""}, sweep: {dir: ""}} # out= names the folder

env:
  name: doctors10 # env= takes a shipped scenario, a scenario file, an output folder, a benchmark, or gym
  id: null # with env=gym, any Gymnasium environment with discrete actions
  draw: null # per_visit or once, in place of the file's
alpha: 0.0 # the weight on the standard deviation, for algorithms that have one
seed: 0
steps: null # consultations to learn from; by default 128,000 for a network, and up to five times that above 10 specialists
n_envs: {pathways: 64, elsewhere: 8} # patients simulated side by side; a tabular learner follows one
evaluation:
  points: {gym: 50, elsewhere: 500} # rows of curves.csv
  patients: 20 # sampled at each point
  window: null # points that a smoothed curve averages; by default a tenth of them
  stochastic: false # true measures a stochastic policy as it samples, not by its likeliest order
variants: [] # for presets: lines of overrides, each of which is swept in turn
tensorboard: false
out: null # a new folder under outputs/; name an earlier one to resume it

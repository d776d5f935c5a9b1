format: 2
checksum: f7aaf4ee
env:
  name: doctors5
  id: null
  draw: null
algo:
  gamma: 1.0
  rate_exponent: 0.7
  name: sarsa
  epsilon: 1.0
  epsilon_exponent: 0.2
  trace_decay: 0.5
alpha: 0.0
seed: 35
steps: 100000000
n_envs: 64
evaluation:
  points: 500
  patients: 20
  window: null
  stochastic: false
files:
  scenario.yaml: 726707fa

format: 2
checksum: fffb8e19
env:
  name: doctors5
  id: null
  kwargs: {}
  wrappers: []
  draw: null
algo:
  name: sarsa
  gamma: 1.0
  rate_exponent: 0.7
  epsilon: 1.0
  epsilon_exponent: 0.2
  trace_decay: 0.5
alpha: 0.0
cvar: null
seed: 12
steps: 100000000
n_envs: 64
evaluation:
  points: 500
  patients: 20
  window: null
  stochastic: false
init: null
files:
  scenario.yaml: 726707fa

# @package _global_
env:
  name: doctors5
  id: null
  kwargs: {}
  wrappers: []
  draw: null
algo:
  name: qlearning
  gamma: 1.0
  rate_exponent: 0.641
  epsilon: 1.0
  epsilon_exponent: 0.2
  optimistic: false
  q_max: null
  planning_steps: 0
alpha: 0.0
cvar: null
steps: 400
n_envs: 64

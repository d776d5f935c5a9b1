format: 1
env:
  name: doctors5
  id: null
  draw: null
algo:
  gamma: 1.0
  rate_exponent: 0.7
  name: qlearning
  epsilon: 1.0
  epsilon_exponent: 0.2
  optimistic: false
  q_max: null
  planning_steps: 0
alpha: 0.0
seed: 0
steps: 3072
n_envs: 64
evaluation:
  points: 6
  patients: 20
  window: 50
  stochastic: false

format: 2
checksum: 04fc5621
train:
  env:
    name: doctors5
    id: null
    kwargs: {}
    wrappers: []
    draw: null
  algo:
    name: qlearning
    gamma: 1.0
    rate_exponent: 0.7
    epsilon: 1.0
    epsilon_exponent: 0.2
    optimistic: false
    q_max: null
    planning_steps: 0
  alpha: 0.0
  cvar: null
  seed: 0
  steps: 400
  n_envs: 64
  evaluation:
    points: 4
    patients: 20
    window: null
    stochastic: false
  init: null
search:
  repeats: 2
  space.rate_exponent: 0.15..1
  space.planning_steps: '[0,3]'
scenario:
  scenario.yaml: 726707fa

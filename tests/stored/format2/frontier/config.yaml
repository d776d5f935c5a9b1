format: 2
checksum: 18ce2a4d
env:
  name: ataxia.yaml
  id: null
  kwargs: {}
  wrappers: []
  draw: null
algo:
  name: frontier_dqn
  net_arch:
  - 8
  gamma: 1.0
  learning_rate: 0.003
  final_rate_share: 0.02
  n_targets: 14
  n_thresholds: 9
  mean_share: 0.1
  trial_share: 0.25
  trace_decay: 0.75
  exploration_initial_eps: 0.5
  exploration_final_eps: 0.07
  episodes: 1024
  batch_size: 640
  n_epochs: 1
  max_grad_norm: 10.0
alpha: 1.0
cvar: null
seed: 0
steps: 40000
n_envs: 64
evaluation:
  points: 4
  patients: 20
  window: null
  stochastic: false
files:
  scenario.yaml: 17198a9a

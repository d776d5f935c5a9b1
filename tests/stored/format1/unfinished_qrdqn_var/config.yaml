format: 1
env:
  name: doctors5
  id: null
  draw: null
algo:
  net_arch:
  - 8
  gamma: 1.0
  learning_rate: 0.005
  final_rate_share: 0.02
  double_q: false
  max_grad_norm: null
  batch_size: 256
  buffer_size: 512
  learning_starts: 1000
  train_freq: 1
  gradient_steps: 1
  n_steps: 1
  target_update_interval: 1000
  tau: 1.0
  exploration_fraction: 0.6
  exploration_initial_eps: 1.0
  exploration_final_eps: 0.05
  risk: mean
  eta: null
  name: qrdqn_var
  n_quantiles: 5
  kappa: 0.0
alpha: 0.5
seed: 0
steps: 3072
n_envs: 64
evaluation:
  points: 6
  patients: 20
  window: 50
  stochastic: false

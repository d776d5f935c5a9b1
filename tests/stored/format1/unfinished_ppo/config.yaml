format: 1
env:
  name: doctors5
  id: null
  draw: null
algo:
  net_arch:
  - 8
  gamma: 1.0
  learning_rate: 0.002
  final_rate_share: 0.02
  name: ppo
  max_grad_norm: 0.5
  n_steps: 16
  batch_size: 512
  n_epochs: 4
  gae_lambda: 0.8
  clip_range: 0.1
  ent_coef: 0.05
  vf_coef: 0.5
  normalize_advantage: true
alpha: 0.0
seed: 0
steps: 3072
n_envs: 64
evaluation:
  points: 6
  patients: 20
  window: 50
  stochastic: false

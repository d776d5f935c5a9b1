format: 2
checksum: 6ab58ffe
env:
  name: ataxia.yaml
  id: null
  kwargs: {}
  wrappers: []
  draw: null
algo:
  name: ppo
  net_arch:
  - 8
  gamma: 1.0
  learning_rate: 0.002
  final_rate_share: 0.02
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
cvar: null
seed: 0
steps: 4096
n_envs: 64
evaluation:
  points: 4
  patients: 20
  window: null
  stochastic: false
files:
  scenario.yaml: 17198a9a

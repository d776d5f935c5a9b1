name: ppo
agent: rarediag.agents.on_policy:MaskedPPO
uses_alpha: false

net_arch: [64, 64]
gamma: 1.0
learning_rate: 0.003
final_rate_share: 0.02 # the rate falls linearly to this share of its start
max_grad_norm: 0.5
n_steps: 16
batch_size: 512
n_epochs: 4
gae_lambda: 0.9
clip_range: 0.2
ent_coef: 0.03
vf_coef: 0.5
normalize_advantage: true

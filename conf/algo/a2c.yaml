name: a2c
agent: rarediag.agents.on_policy:MaskedA2C
uses_alpha: false

net_arch: [64, 64]
gamma: 1.0
learning_rate: 0.005
final_rate_share: 0.02 # the rate falls linearly to this share of its start
max_grad_norm: 0.5
n_steps: 4
gae_lambda: 0.8
ent_coef: 0.1
vf_coef: 0.5
normalize_advantage: false
use_rms_prop: false

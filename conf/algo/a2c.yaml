defaults: [shared/network, _self_]

name: a2c
about: {agent: "rarediag.agents.policy.a2c:MaskedA2C"}

learning_rate: 0.005
max_grad_norm: 0.5
n_steps: 4
gae_lambda: 0.8
ent_coef: 0.1
vf_coef: 0.5
normalize_advantage: false
use_rms_prop: false

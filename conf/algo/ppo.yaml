defaults: [shared/network, _self_]

name: ppo
about: {agent: "rarediag.agents.policy.ppo:MaskedPPO"}

learning_rate: 0.002
max_grad_norm: 0.5
n_steps: 16
batch_size: 512
n_epochs: 4
gae_lambda: 0.8
clip_range: 0.1
ent_coef: 0.05
vf_coef: 0.5
normalize_advantage: true

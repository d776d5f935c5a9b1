defaults: [shared/network, _self_]

name: ppo
about: {agent: "rarediag.agents.on_policy:MaskedPPO"}

max_grad_norm: 0.5
n_steps: 16
batch_size: 512
n_epochs: 4
gae_lambda: 0.9
clip_range: 0.2
ent_coef: 0.03
vf_coef: 0.5
normalize_advantage: true

name: ppo_var
about: {agent: "rarediag.agents.policy.ppo_var:BarrierPPO", pathways_only: true}

max_variance: null # the bound on the variance of the total cost
barrier: 20.0 # higher values settle nearer the bound
net_arch: [64, 64]
learning_rate: 0.002
final_rate_share: 0.02 # the rate falls linearly to this share of its start
max_grad_norm: 0.5
n_steps: 16
n_epochs: 4
gae_lambda: 0.9
clip_range: 0.2
ent_coef: 0.04

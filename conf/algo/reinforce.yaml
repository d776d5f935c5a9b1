defaults: [shared/network, _self_]

name: reinforce
about: {agent: "rarediag.agents.policy.reinforce:Reinforce"}

learning_rate: 0.005
max_grad_norm: 0.5
n_steps: 4
ent_coef: 0.15
vf_coef: 0.5

defaults: [shared/network, _self_]

name: tqc_var
about: {agent: "rarediag.agents.tqc:VarianceTQC", uses_alpha: true, is_continuous: true, steps: 20000}

learning_rate: 0.002
final_rate_share: 0.1
n_quantiles: 25 # of each critic
n_critics: 2
top_quantiles_to_drop_per_net: 2
kappa: 0.0 # the plain quantile loss; 1 is sb3-contrib's Huber loss
batch_size: 256
buffer_size: 200000
learning_starts: 1000
train_freq: 1
gradient_steps: 4 # for each step of all the n_envs environments
n_steps: 1
tau: 0.02

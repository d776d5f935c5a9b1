name: dqn
agent: rarediag.agents.dqn:MaskedDQN
uses_alpha: false

huber: false # squared error, which estimates means; true is the loss of SB3
double_q: false
net_arch: [64, 64]
gamma: 1.0
learning_rate: 0.003
final_rate_share: 0.02 # the rate falls linearly to this share of its start
max_grad_norm: null
batch_size: 256
buffer_size: 50000
learning_starts: 1000
train_freq: 1
gradient_steps: 1
n_steps: 1
target_update_interval: 1000
tau: 1.0
exploration_fraction: 0.3
exploration_initial_eps: 1.0
exploration_final_eps: 0.05

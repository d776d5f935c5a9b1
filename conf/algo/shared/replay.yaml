# @package algo
double_q: false
max_grad_norm: null
batch_size: 256
buffer_size: 200000
learning_starts: 1000
train_freq: 1
gradient_steps: 1
n_steps: 1
target_update_interval: 1000
tau: 1.0
exploration_fraction: 0.6
exploration_initial_eps: 1.0
exploration_final_eps: 0.05

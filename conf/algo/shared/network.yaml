# @package algo
net_arch: [64, 64]
gamma: {pathways: 1.0, elsewhere: 0.99}
learning_rate: 0.003
final_rate_share: 0.02 # the rate falls linearly to this share of its start

defaults: [shared/network, shared/replay, shared/risk, _self_]

name: qrdqn
about: {agent: "rarediag.agents.qrdqn:MaskedQRDQN", steps_for_signs: 2.5}

n_quantiles: 100
kappa: 0.0 # the plain quantile loss; 1 is sb3-contrib's Huber loss
shared_head: null # one distribution, which each action shifts; by default for the mean with over 32 specialists
learning_rate: 0.005

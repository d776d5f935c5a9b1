defaults: [shared/network, shared/replay, shared/risk, _self_]

name: iqn
about: {agent: "rarediag.agents.value.iqn:IQN", uses_alpha: true, steps_for_signs: 2.5}

n_quantiles: 32
kappa: 0.0 # as for qrdqn
learning_rate: 0.005

defaults: [qrdqn, _self_]

name: iqn
about: {agent: "rarediag.agents.value.iqn:IQN", uses_alpha: true}

n_quantiles: 32

defaults: [qrdqn, _self_]

name: qrdqn_var
about: {agent: "rarediag.agents.qrdqn:VarianceQRDQN", uses_alpha: true}

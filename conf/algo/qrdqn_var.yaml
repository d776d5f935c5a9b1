defaults: [qrdqn, _self_]

name: qrdqn_var
agent: rarediag.agents.qrdqn:VarianceQRDQN
uses_alpha: true

defaults: [shared/table, shared/posterior, _self_]

name: wql_gaussian
about: {agent: "rarediag.agents.tabular.wasserstein:GaussianWql"}

pac_steps: null # a budget of steps switches to the PAC analysis's schedule: very slow, and with no guarantee here
rate_exponent: {pathways: 1.0, elsewhere: 0.2} # with no ε, only slow forgetting keeps a learner exploring

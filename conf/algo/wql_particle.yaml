defaults: [shared/table, shared/posterior, _self_]

name: wql_particle
about: {agent: "rarediag.agents.tabular.wasserstein:ParticleWql"}

n_particles: 20
rate_exponent: {pathways: 1.0, elsewhere: 0.2} # with no ε, only slow forgetting keeps a learner exploring

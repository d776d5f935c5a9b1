defaults: [shared/table, shared/posterior, _self_]

name: wql_particle
about: {agent: "rarediag.agents.tabular.wasserstein:ParticleWql"}

n_particles: 20

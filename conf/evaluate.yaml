run: null # the folder of a training run
order: [] # or every specialist, in the order of their visits
env:
  name: null # any scenario with the same specialists; by default the run's own, or doctors10
  draw: null # per_visit or once, in place of the file's
alpha: null # judge by mean + α·std; by default the run's own α, or 0
cvar: null # or by the mean cost of this worst share of patients
stochastic: false # true also measures a stochastic policy as it samples
out: null # a new folder under outputs/

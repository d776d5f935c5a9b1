seen: [] # the specialists seen without a diagnosis, in the order of their visits
run: null # ask the policy of this training run; without it, the planner
env:
  name: null # by default the run's own scenario, or doctors10
  draw: null # per_visit or once, in place of the file's
alpha: 0.0 # the planner minimises mean + α·std of what remains
cvar: null # or the mean of this worst share of it
seconds: 8.0 # the planner's time to search
json: false # true prints JSON in place of the tables
figure: false # true draws each next specialist's distribution of cost, and the agent's over it
out: null # a folder for summary.json and the figure; with neither out= nor figure=, nothing is written

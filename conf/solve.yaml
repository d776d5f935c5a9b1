env:
  name: doctors10 # env= takes a shipped scenario, a scenario file, or an output folder
  draw: null # per_visit or once, in place of the file's
alpha: 0.0 # minimise mean + α·std of the total cost
cvar: null # or the mean cost of this worst share of patients, such as 0.1
first: [] # the opening referrals, if they are fixed
seconds: 8.0 # the time to search, after which the best order found is returned unproven
out: null # a new folder under outputs/

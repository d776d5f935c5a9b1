run: null # the folder of a run or a sweep
out: null # by default that same folder, whose earlier report is rebuilt

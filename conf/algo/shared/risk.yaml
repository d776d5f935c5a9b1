# @package algo
risk: mean # or a distortion of it: cvar, wang, cpw, pow, norm
eta: null # the distortion's parameter; for cvar the worst share, 0.1 by default

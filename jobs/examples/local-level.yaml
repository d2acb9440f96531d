# A level that wanders, measured with noise. The volumes here are made up.
# `hmp learn` fits the two variances to a file with the columns year and volume.
each_step:
  level:
    first: flat
    mean: level(t-1)
    variance: 1000
    learn: variance
  volume:
    mean: level
    variance: 10000
    learn: variance
step: year
observed:
  volume: [1010, 1185, 1050, ~, 890, 975, 820, 790]

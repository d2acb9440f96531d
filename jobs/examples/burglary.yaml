# Pearl's alarm. Both neighbours have called, so a burglary has the probability 0.284.
variables:
  burglary: {states: [yes, no], table: [0.001, 0.999]}
  earthquake: {states: [yes, no], table: [0.002, 0.998]}
  alarm:
    states: [yes, no]
    given: [burglary, earthquake]
    table:
      yes, yes: [0.95, 0.05]
      yes, no: [0.94, 0.06]
      no, yes: [0.29, 0.71]
      no, no: [0.001, 0.999]
  john_calls:
    states: [yes, no]
    given: alarm
    table: {yes: [0.9, 0.1], no: [0.05, 0.95]}
  mary_calls:
    states: [yes, no]
    given: alarm
    table: {yes: [0.7, 0.3], no: [0.01, 0.99]}
observed: {john_calls: yes, mary_calls: yes}

motion: {model: random_walk, noise: 3}
agents: agents.csv
at: {file: [a.csv, b.csv], dates: dmy}
step: 10min
span: [0, 2020-03-04T15:06:07Z]
map: walls.csv
observations:
- &fixes {sensor: position, file: fixes.csv, sd: 2, outliers: {probability: 0.1, sd: 50}, columns: {agent: MMSI, time: 3}}
- *fixes
- {sensor: proximity, range: 15, silence: true, file: contacts.csv}
queries:
- {name: near, agent: a, other: b, within: 10}
- name: north
  agent: scout
  inside: [[-1000, 0], [1000, 0], [1000, 1000]]

fabric: fat-tree
set: {system.fabric.oversubscription: 4}
placement: random
jobs:
  - {name: a, input: incast, num_npus: 8}
  - {name: b, input: collective, num_npus: 8, set: {kind: all_to_all, size: 8MiB}, start: 50 us}

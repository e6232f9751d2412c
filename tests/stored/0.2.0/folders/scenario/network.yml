topology: [ Switch, Switch ]
npus_count: [ 8, 2 ]
bandwidth: [ 419.095159, 46.5661287 ]
latency: [ 400, 2500 ]

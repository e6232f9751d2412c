topology: [ Switch ]
npus_count: [ 2 ]
bandwidth: [ 419.095159 ]
latency: [ 400 ]

topology: [ Switch ]
npus_count: [ 4 ]
bandwidth: [ 419.095159 ]
latency: [ 400 ]

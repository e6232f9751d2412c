topology: [ FullyConnected, Ring ]
npus_count: [ 2, 2 ]
bandwidth: [ 93.1322575, 11.6415322 ]
latency: [ 1000, 5000 ]

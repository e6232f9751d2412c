base: fat-tree
npus: 64
npus_per_switch: 16
oversubscription: 2
routing: ecmp
links: {npu3: 50% at 20 us}

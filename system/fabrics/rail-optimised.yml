# A fat tree in which each of a machine's eight NICs is on a rail of its own.
builder: fat_tree
rails: 8

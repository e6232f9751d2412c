# DeepSeek's cluster: each of a machine's eight NICs joins a two-level tree of its own.
# Figures are from summaries of its 2025 paper on hardware. Spraying stands for adaptive routing.
builder: fat_tree
bandwidth: 400 Gb/s
levels: 2
rails: 8
joins_rails: false

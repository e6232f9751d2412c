# NVIDIA's DGX SuperPOD: units of 32 machines on eight rails, and nothing oversubscribed.
# Figures are from NVIDIA's reference architecture for the B200. Spraying stands for adaptive routing.
builder: fat_tree
bandwidth: 400 Gb/s
ports: 64
rails: 8

# NVIDIA GeForce RTX 4090.
# Peaks are NVIDIA's dense ones that accumulate in fp32, as quoted by waredb.com and gigagpu.com.
architecture: ada
memory: 25250627584 B  # What the driver reported in LLMServingSim's recorded run.
memory_bandwidth: 1008 GB/s
peak_flops:
  bf16: 165.2 TFLOP/s
  fp16: 165.2 TFLOP/s
  tf32: 82.6 TFLOP/s
  fp32: 82.6 TFLOP/s
  fp8: 330.3 TFLOP/s
units: 128  # SMs.
